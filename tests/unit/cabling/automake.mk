check_PROGRAMS += tests/unit/cabling/test_cabling
tests_unit_cabling_test_cabling_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/cabling/test_files
tests_unit_cabling_test_files_SOURCES = tests/unit/cabling/test_files.c \
	tests/unit/jobs/runner.c tests/unit/jobs/runner.h tests/unit/jobs/steps.c tests/unit/jobs/steps.h
tests_unit_cabling_test_files_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/cabling/test_trays
tests_unit_cabling_test_trays_SOURCES = tests/unit/cabling/test_trays.c \
	tests/unit/jobs/runner.c tests/unit/jobs/runner.h tests/unit/jobs/steps.c tests/unit/jobs/steps.h
tests_unit_cabling_test_trays_LDADD = $(TEST_LIBS)

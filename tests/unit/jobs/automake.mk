JOBS_TEST_SOURCES = tests/unit/jobs/runner.c tests/unit/jobs/runner.h

check_PROGRAMS += tests/unit/jobs/test_operating
tests_unit_jobs_test_operating_SOURCES = tests/unit/jobs/test_operating.c $(JOBS_TEST_SOURCES) \
	tests/unit/jobs/host_shell.c tests/unit/jobs/host_shell.h
tests_unit_jobs_test_operating_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/jobs/test_site
tests_unit_jobs_test_site_SOURCES = tests/unit/jobs/test_site.c $(JOBS_TEST_SOURCES)
tests_unit_jobs_test_site_LDADD = $(TEST_LIBS)

include tests/unit/jobs/cases.mk

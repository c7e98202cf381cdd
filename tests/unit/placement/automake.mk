check_PROGRAMS += tests/unit/placement/test_placement
tests_unit_placement_test_placement_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/placement/test_repinning
tests_unit_placement_test_repinning_SOURCES = tests/unit/placement/test_repinning.c \
	tests/unit/tenant/operator.c tests/unit/tenant/operator.h
tests_unit_placement_test_repinning_LDADD = $(TEST_LIBS)

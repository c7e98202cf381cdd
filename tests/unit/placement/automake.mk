check_PROGRAMS += tests/unit/placement/test_placement
tests_unit_placement_test_placement_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/cabling/test_cabling
tests_unit_cabling_test_cabling_LDADD = $(TEST_LIBS)

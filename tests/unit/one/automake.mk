check_PROGRAMS += tests/unit/one/test_one
tests_unit_one_test_one_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/one/test_calls
tests_unit_one_test_calls_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/shim/test_shim
tests_unit_shim_test_shim_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/shim/test_decisions
tests_unit_shim_test_decisions_LDADD = $(TEST_LIBS)

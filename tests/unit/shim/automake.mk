check_PROGRAMS += tests/unit/shim/test_shim
tests_unit_shim_test_shim_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/model/test_desired
tests_unit_model_test_desired_LDADD = $(TEST_LIBS)

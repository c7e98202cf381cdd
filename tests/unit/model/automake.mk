check_PROGRAMS += tests/unit/model/test_desired
tests_unit_model_test_desired_LDADD = $(TEST_LIBS)

include lib/planes/dummy/automake.mk
check_PROGRAMS += tests/unit/model/test_provider
tests_unit_model_test_provider_SOURCES = tests/unit/model/test_provider.c $(DUMMY_PLANE)
tests_unit_model_test_provider_LDADD = $(TEST_LIBS)

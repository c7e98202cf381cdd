check_PROGRAMS += tests/unit/util/test_text
tests_unit_util_test_text_LDADD = $(TEST_LIBS)

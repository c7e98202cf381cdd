check_PROGRAMS += tests/unit/audit/test_records
tests_unit_audit_test_records_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/doctor/test_doctor
tests_unit_doctor_test_doctor_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/doctor/test_doctor
tests_unit_doctor_test_doctor_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/doctor/test_repair
tests_unit_doctor_test_repair_SOURCES = tests/unit/doctor/test_repair.c \
	tests/unit/doctor/gpu_server.c tests/unit/doctor/gpu_server.h
tests_unit_doctor_test_repair_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/doctor/test_verdicts
tests_unit_doctor_test_verdicts_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/doctor/test_blackwell
tests_unit_doctor_test_blackwell_SOURCES = tests/unit/doctor/test_blackwell.c $(TRANSACTION_TEST_SOURCES)
tests_unit_doctor_test_blackwell_LDADD = $(TEST_LIBS)

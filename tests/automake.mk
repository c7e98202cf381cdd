if HAVE_CMOCKA
check_PROGRAMS = \
	tests/unit/test_cabling \
	tests/unit/test_desired \
	tests/unit/test_doctor \
	tests/unit/test_ethernet \
	tests/unit/test_infiniband \
	tests/unit/test_nvswitch \
	tests/unit/test_one \
	tests/unit/test_partition_plan \
	tests/unit/test_placement \
	tests/unit/test_routes \
	tests/unit/test_shim \
	tests/unit/test_text
check_LIBRARIES = tests/unit/libsupport.a
tests_unit_libsupport_a_SOURCES = tests/unit/support.c tests/unit/support.h
TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export SAMPLES=$${SAMPLES:-$(abs_srcdir)/../shared/samples} G_SLICE=always-malloc;

TEST_LIBS = tests/unit/libsupport.a $(LDADD) $(CMOCKA_LIBS)
tests_unit_test_cabling_LDADD = $(TEST_LIBS)
tests_unit_test_desired_LDADD = $(TEST_LIBS)
tests_unit_test_doctor_LDADD = $(TEST_LIBS)
tests_unit_test_ethernet_LDADD = $(TEST_LIBS)
tests_unit_test_infiniband_LDADD = $(TEST_LIBS)
tests_unit_test_nvswitch_LDADD = $(TEST_LIBS)
tests_unit_test_one_LDADD = $(TEST_LIBS)
tests_unit_test_partition_plan_LDADD = $(TEST_LIBS)
tests_unit_test_placement_LDADD = $(TEST_LIBS)
tests_unit_test_routes_LDADD = $(TEST_LIBS)
tests_unit_test_shim_LDADD = $(TEST_LIBS)
tests_unit_test_text_LDADD = $(TEST_LIBS)
endif

tests_fuzz_fuzz_SOURCES = tests/fuzz/fuzz.c
tests_fuzz_fuzz_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer

EXTRA_DIST += tests/alerts.yml tests/console tests/fuzz/seeds tests/mutants package.json package-lock.json
EXTRA_DIST += lab setup.cfg tests/conftest.py tests/integration

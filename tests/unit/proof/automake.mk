check_PROGRAMS += tests/unit/proof/test_proof
tests_unit_proof_test_proof_SOURCES = tests/unit/proof/test_proof.c $(TRANSACTION_TEST_SOURCES)
tests_unit_proof_test_proof_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/proof/test_kernel
tests_unit_proof_test_kernel_LDADD = $(TEST_LIBS)

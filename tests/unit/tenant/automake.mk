check_PROGRAMS += tests/unit/tenant/test_tenants
tests_unit_tenant_test_tenants_SOURCES = tests/unit/tenant/test_tenants.c \
	tests/unit/tenant/operator.c tests/unit/tenant/operator.h
tests_unit_tenant_test_tenants_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/tenant/test_vnets
tests_unit_tenant_test_vnets_SOURCES = tests/unit/tenant/test_vnets.c \
	tests/unit/tenant/operator.c tests/unit/tenant/operator.h
tests_unit_tenant_test_vnets_LDADD = $(TEST_LIBS)

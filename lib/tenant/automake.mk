lib_libonefabric_a_SOURCES += \
	lib/tenant/adopt.c lib/tenant/adopt.h \
	lib/tenant/assign.c lib/tenant/assign.h \
	lib/tenant/change.c lib/tenant/change.h \
	lib/tenant/create.c lib/tenant/create.h \
	lib/tenant/numbers.c lib/tenant/numbers.h \
	lib/tenant/store.c lib/tenant/store.h \
	lib/tenant/tenancy.c lib/tenant/tenancy.h \
	lib/tenant/vnet.c lib/tenant/vnet.h \
	lib/tenant/vnet_judge.c lib/tenant/vnet_judge.h \
	lib/tenant/vnet_rights.c lib/tenant/vnet_rights.h \
	lib/tenant/vnet_survey.c lib/tenant/vnet_survey.h

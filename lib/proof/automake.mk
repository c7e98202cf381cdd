lib_libonefabric_a_SOURCES += \
	lib/proof/between.c lib/proof/between.h \
	lib/proof/holders.c lib/proof/holders.h \
	lib/proof/leaks.c lib/proof/leaks.h \
	lib/proof/leases.c lib/proof/leases.h \
	lib/proof/path.c lib/proof/path.h \
	lib/proof/walk.c lib/proof/walk.h

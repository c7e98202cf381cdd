lib_libonefabric_a_SOURCES += \
	lib/audit/audit.c lib/audit/audit.h \
	lib/audit/format.c lib/audit/format.h \
	lib/audit/query.c lib/audit/query.h

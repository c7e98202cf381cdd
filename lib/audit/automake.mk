lib_libonefabric_a_SOURCES += \
	lib/audit/audit.c lib/audit/audit.h \
	lib/audit/chain.c lib/audit/chain.h \
	lib/audit/chain_check.c lib/audit/chain_check.h \
	lib/audit/checks.c lib/audit/checks.h \
	lib/audit/expiry.c lib/audit/expiry.h \
	lib/audit/format.c lib/audit/format.h \
	lib/audit/held.c lib/audit/held.h \
	lib/audit/link.c lib/audit/link.h \
	lib/audit/query.c lib/audit/query.h \
	lib/audit/timeline.c lib/audit/timeline.h

lib_libonefabric_a_SOURCES += \
	lib/infiniband/breaker.c lib/infiniband/breaker.h \
	lib/infiniband/judge.c lib/infiniband/judge.h \
	lib/infiniband/link.c lib/infiniband/link.h \
	lib/infiniband/opensm.c \
	lib/infiniband/partitions_file.c lib/infiniband/partitions_file.h \
	lib/infiniband/partitions_syntax.c lib/infiniband/partitions_syntax.h \
	lib/infiniband/plane.c lib/infiniband/plane.h \
	lib/infiniband/ports.c lib/infiniband/ports.h \
	lib/infiniband/state.c lib/infiniband/state.h \
	lib/infiniband/tools.c lib/infiniband/tools.h \
	lib/infiniband/transaction.c lib/infiniband/transaction.h \
	lib/infiniband/ufm.c lib/infiniband/ufm.h \
	lib/infiniband/ufm_client.c lib/infiniband/ufm_client.h

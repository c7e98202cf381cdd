lib_libonefabric_a_SOURCES += \
	lib/planes/infiniband/adopt.c \
	lib/planes/infiniband/ask.c lib/planes/infiniband/ask.h \
	lib/planes/infiniband/breaker.c lib/planes/infiniband/breaker.h \
	lib/planes/infiniband/discover.c \
	lib/planes/infiniband/fabrics.c lib/planes/infiniband/fabrics.h \
	lib/planes/infiniband/guid.c lib/planes/infiniband/guid.h \
	lib/planes/infiniband/judge.c lib/planes/infiniband/judge.h \
	lib/planes/infiniband/link.c lib/planes/infiniband/link.h \
	lib/planes/infiniband/link_ask.c lib/planes/infiniband/link_ask.h \
	lib/planes/infiniband/link_cables.c lib/planes/infiniband/link_cables.h \
	lib/planes/infiniband/link_read.c \
	lib/planes/infiniband/manager.c lib/planes/infiniband/manager.h \
	lib/planes/infiniband/networks.c lib/planes/infiniband/networks.h \
	lib/planes/infiniband/observe.c lib/planes/infiniband/observe.h \
	lib/planes/infiniband/opensm.c \
	lib/planes/infiniband/partitions_file.c lib/planes/infiniband/partitions_file.h \
	lib/planes/infiniband/partitions_syntax.c lib/planes/infiniband/partitions_syntax.h \
	lib/planes/infiniband/plane.c \
	lib/planes/infiniband/ports.c lib/planes/infiniband/ports.h \
	lib/planes/infiniband/qos.c lib/planes/infiniband/qos.h \
	lib/planes/infiniband/read_once.c lib/planes/infiniband/read_once.h \
	lib/planes/infiniband/reading.c lib/planes/infiniband/reading.h \
	lib/planes/infiniband/registry.c lib/planes/infiniband/registry.h \
	lib/planes/infiniband/roles.c lib/planes/infiniband/roles.h \
	lib/planes/infiniband/serving.c lib/planes/infiniband/serving.h \
	lib/planes/infiniband/settings.c lib/planes/infiniband/settings.h \
	lib/planes/infiniband/setup.c \
	lib/planes/infiniband/state.c lib/planes/infiniband/state.h \
	lib/planes/infiniband/steps.h \
	lib/planes/infiniband/strays.c lib/planes/infiniband/strays.h \
	lib/planes/infiniband/tools.c lib/planes/infiniband/tools.h \
	lib/planes/infiniband/transaction.c lib/planes/infiniband/transaction.h \
	lib/planes/infiniband/ufm.c lib/planes/infiniband/ufm.h \
	lib/planes/infiniband/ufm_backend.c \
	lib/planes/infiniband/ufm_client.c lib/planes/infiniband/ufm_client.h \
	lib/planes/infiniband/ufm_https.c lib/planes/infiniband/ufm_https.h \
	lib/planes/infiniband/view.c lib/planes/infiniband/view.h

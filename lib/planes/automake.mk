lib_libonefabric_a_SOURCES += \
	lib/planes/adopter.h \
	lib/planes/ethernet/adopt.c \
	lib/planes/ethernet/discover.c \
	lib/planes/ethernet/evidence.c lib/planes/ethernet/evidence.h \
	lib/planes/ethernet/networks.c lib/planes/ethernet/networks.h \
	lib/planes/ethernet/reach.c lib/planes/ethernet/reach.h \
	lib/planes/ethernet/roles.c lib/planes/ethernet/roles.h \
	lib/planes/ethernet/settings.c lib/planes/ethernet/settings.h \
	lib/planes/ethernet/setup.c \
	lib/planes/ethernet/steps.h \
	lib/planes/infiniband/adopt.c \
	lib/planes/infiniband/ask.c lib/planes/infiniband/ask.h \
	lib/planes/infiniband/discover.c \
	lib/planes/infiniband/fabrics.c lib/planes/infiniband/fabrics.h \
	lib/planes/infiniband/guid.c lib/planes/infiniband/guid.h \
	lib/planes/infiniband/networks.c lib/planes/infiniband/networks.h \
	lib/planes/infiniband/registry.c lib/planes/infiniband/registry.h \
	lib/planes/infiniband/roles.c lib/planes/infiniband/roles.h \
	lib/planes/infiniband/settings.c lib/planes/infiniband/settings.h \
	lib/planes/infiniband/setup.c \
	lib/planes/infiniband/steps.h \
	lib/planes/list.c lib/planes/list.h \
	lib/planes/list_settings.c \
	lib/planes/nvswitch/settings.c \
	lib/planes/planes.c lib/planes/planes.h \
	lib/planes/registry.h \
	lib/planes/setup_steps.h

include lib/planes/ethernet/automake.mk
include lib/planes/infiniband/automake.mk
include lib/planes/nvswitch/automake.mk

lib_libonefabric_a_SOURCES += \
	lib/planes/ethernet/networks.c lib/planes/ethernet/networks.h \
	lib/planes/ethernet/reach.c lib/planes/ethernet/reach.h \
	lib/planes/ethernet/roles.c lib/planes/ethernet/roles.h \
	lib/planes/infiniband/networks.c lib/planes/infiniband/networks.h \
	lib/planes/infiniband/roles.c lib/planes/infiniband/roles.h \
	lib/planes/list.c \
	lib/planes/planes.c lib/planes/planes.h

include lib/planes/ethernet/automake.mk
include lib/planes/infiniband/automake.mk
include lib/planes/nvswitch/automake.mk

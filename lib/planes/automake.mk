lib_libonefabric_a_SOURCES += \
	lib/planes/planes.c lib/planes/planes.h

include lib/planes/ethernet/automake.mk
include lib/planes/infiniband/automake.mk
include lib/planes/nvswitch/automake.mk

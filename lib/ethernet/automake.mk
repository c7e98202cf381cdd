lib_libonefabric_a_SOURCES += \
	lib/ethernet/bridge.c lib/ethernet/bridge.h \
	lib/ethernet/cli.c \
	lib/ethernet/leaf.c lib/ethernet/leaf.h \
	lib/ethernet/nvue.h \
	lib/ethernet/pace.c lib/ethernet/pace.h \
	lib/ethernet/patch.c lib/ethernet/patch.h \
	lib/ethernet/plane.c lib/ethernet/plane.h \
	lib/ethernet/port.c lib/ethernet/port.h \
	lib/ethernet/rest.c \
	lib/ethernet/revision.c lib/ethernet/revision.h \
	lib/ethernet/strays.c lib/ethernet/strays.h \
	lib/ethernet/tree.c lib/ethernet/tree.h \
	lib/ethernet/visit.c lib/ethernet/visit.h \
	lib/ethernet/vlan.c lib/ethernet/vlan.h \
	lib/ethernet/vrf.c lib/ethernet/vrf.h

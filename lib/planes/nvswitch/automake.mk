lib_libonefabric_a_SOURCES += \
	lib/planes/nvswitch/agent.c lib/planes/nvswitch/agent.h \
	lib/planes/nvswitch/appliance.c lib/planes/nvswitch/appliance.h \
	lib/planes/nvswitch/audit.c lib/planes/nvswitch/audit.h \
	lib/planes/nvswitch/board.c lib/planes/nvswitch/board.h \
	lib/planes/nvswitch/bridge.c lib/planes/nvswitch/bridge.h \
	lib/planes/nvswitch/by_hand.c lib/planes/nvswitch/by_hand.h \
	lib/planes/nvswitch/gpumap.c lib/planes/nvswitch/gpumap.h \
	lib/planes/nvswitch/hypervisor.c lib/planes/nvswitch/hypervisor.h \
	lib/planes/nvswitch/known.c lib/planes/nvswitch/known.h \
	lib/planes/nvswitch/manager.c lib/planes/nvswitch/manager.h \
	lib/planes/nvswitch/matrix.c lib/planes/nvswitch/matrix.h \
	lib/planes/nvswitch/name.h \
	lib/planes/nvswitch/observe.c lib/planes/nvswitch/observe.h \
	lib/planes/nvswitch/partition_tools.c lib/planes/nvswitch/partition_tools.h \
	lib/planes/nvswitch/partitioner.c lib/planes/nvswitch/partitioner.h \
	lib/planes/nvswitch/plan.c lib/planes/nvswitch/plan.h \
	lib/planes/nvswitch/plane.c \
	lib/planes/nvswitch/reset.c lib/planes/nvswitch/reset.h \
	lib/planes/nvswitch/restore.c lib/planes/nvswitch/restore.h \
	lib/planes/nvswitch/routes.c lib/planes/nvswitch/routes.h \
	lib/planes/nvswitch/settings.c lib/planes/nvswitch/settings.h \
	lib/planes/nvswitch/sysfs.c lib/planes/nvswitch/sysfs.h \
	lib/planes/nvswitch/transcript.c lib/planes/nvswitch/transcript.h

lib_libonefabric_a_SOURCES += \
	lib/nvswitch/agent.c lib/nvswitch/agent.h \
	lib/nvswitch/appliance.c lib/nvswitch/appliance.h \
	lib/nvswitch/board.c lib/nvswitch/board.h \
	lib/nvswitch/gpumap.c lib/nvswitch/gpumap.h \
	lib/nvswitch/hypervisor.c lib/nvswitch/hypervisor.h \
	lib/nvswitch/matrix.c lib/nvswitch/matrix.h \
	lib/nvswitch/partitioner.c lib/nvswitch/partitioner.h \
	lib/nvswitch/plan.c lib/nvswitch/plan.h \
	lib/nvswitch/plane.c lib/nvswitch/plane.h \
	lib/nvswitch/restore.c lib/nvswitch/restore.h \
	lib/nvswitch/routes.c lib/nvswitch/routes.h \
	lib/nvswitch/sysfs.c lib/nvswitch/sysfs.h \
	lib/nvswitch/transcript.c lib/nvswitch/transcript.h

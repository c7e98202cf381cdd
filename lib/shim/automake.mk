lib_libonefabric_a_SOURCES += \
	lib/shim/action.c lib/shim/action.h \
	lib/shim/gate.c lib/shim/gate.h \
	lib/shim/hook.c lib/shim/hook.h \
	lib/shim/host.c lib/shim/host.h \
	lib/shim/monitor.c lib/shim/monitor.h \
	lib/shim/outline.c lib/shim/outline.h \
	lib/shim/surroundings.c lib/shim/surroundings.h

lib_libonefabric_a_SOURCES += \
	lib/watch/chores.c lib/watch/chores.h \
	lib/watch/cloud.c lib/watch/cloud.h \
	lib/watch/conclusion.c lib/watch/conclusion.h \
	lib/watch/describe.c lib/watch/describe.h \
	lib/watch/devices.c lib/watch/devices.h \
	lib/watch/groups.c lib/watch/groups.h \
	lib/watch/links.c lib/watch/links.h \
	lib/watch/repairs.c lib/watch/repairs.h \
	lib/watch/state.h \
	lib/watch/surveys.c lib/watch/surveys.h \
	lib/watch/watch.c lib/watch/watch.h

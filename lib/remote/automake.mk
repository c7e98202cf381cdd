lib_libonefabric_a_SOURCES += \
	lib/remote/protocol.c lib/remote/protocol.h \
	lib/remote/remote.c lib/remote/remote.h \
	lib/remote/starts.c lib/remote/starts.h

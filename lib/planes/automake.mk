lib_libonefabric_a_SOURCES += \
	lib/planes/planes.c lib/planes/planes.h

lib_libonefabric_a_SOURCES += \
	lib/pod/build.h \
	lib/pod/conf.h \
	lib/pod/pod.c lib/pod/pod.h \
	lib/pod/release.c lib/pod/release.h \
	lib/pod/wanted.c lib/pod/wanted.h

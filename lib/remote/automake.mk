lib_libonefabric_a_SOURCES += \
	lib/remote/class.h \
	lib/remote/cleanings.c lib/remote/cleanings.h \
	lib/remote/program.c lib/remote/program.h \
	lib/remote/protocol.c lib/remote/protocol.h \
	lib/remote/refusal_notes.c lib/remote/refusal_notes.h \
	lib/remote/remote.c lib/remote/remote.h \
	lib/remote/starts.c lib/remote/starts.h

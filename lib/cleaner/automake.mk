lib_libonefabric_a_SOURCES += \
	lib/cleaner/cleaner.c lib/cleaner/cleaner.h \
	lib/cleaner/command.c lib/cleaner/command.h

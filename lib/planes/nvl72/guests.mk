lib_libonefabric_a_SOURCES += \
	lib/planes/nvl72/sheet.c lib/planes/nvl72/sheet.h

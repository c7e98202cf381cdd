lib_libonefabric_a_SOURCES += \
	lib/planes/nvl72/discover.c lib/planes/nvl72/discover.h \
	lib/planes/nvl72/imex.c lib/planes/nvl72/imex.h \
	lib/planes/nvl72/sheet.c lib/planes/nvl72/sheet.h

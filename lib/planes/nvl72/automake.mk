lib_libonefabric_a_SOURCES += \
	lib/planes/nvl72/networks.c lib/planes/nvl72/networks.h \
	lib/planes/nvl72/plane.c \
	lib/planes/nvl72/roles.c lib/planes/nvl72/roles.h \
	lib/planes/nvl72/settings.c lib/planes/nvl72/settings.h

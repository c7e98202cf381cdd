lib_libonefabric_a_SOURCES += \
	lib/planes/nvl72/adopt.c \
	lib/planes/nvl72/enforce.c \
	lib/planes/nvl72/steps.h \
	lib/planes/nvl72/examine.c lib/planes/nvl72/examine.h \
	lib/planes/nvl72/identity.c lib/planes/nvl72/identity.h \
	lib/planes/nvl72/judge.c lib/planes/nvl72/judge.h \
	lib/planes/nvl72/last_seen.c lib/planes/nvl72/last_seen.h \
	lib/planes/nvl72/observe.c lib/planes/nvl72/observe.h \
	lib/planes/nvl72/reading.c lib/planes/nvl72/reading.h \
	lib/planes/nvl72/strays.c lib/planes/nvl72/strays.h \
	lib/planes/nvl72/transaction.c lib/planes/nvl72/transaction.h \
	lib/planes/nvl72/watch.c lib/planes/nvl72/watch.h \
	lib/planes/nvl72/networks.c lib/planes/nvl72/networks.h \
	lib/planes/nvl72/plane.c \
	lib/planes/nvl72/roles.c lib/planes/nvl72/roles.h \
	lib/planes/nvl72/settings.c lib/planes/nvl72/settings.h

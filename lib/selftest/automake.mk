lib_libonefabric_a_SOURCES += \
	lib/selftest/belongings.c lib/selftest/belongings.h \
	lib/selftest/bundle.c lib/selftest/bundle.h \
	lib/selftest/check_cliques.c \
	lib/selftest/check_devices.c \
	lib/selftest/check_lives.c \
	lib/selftest/check_rdma.c \
	lib/selftest/check_traffic.c \
	lib/selftest/checks.h \
	lib/selftest/guest.c lib/selftest/guest.h \
	lib/selftest/run.c lib/selftest/run.h \
	lib/selftest/scrub.c lib/selftest/scrub.h \
	lib/selftest/seats.c lib/selftest/seats.h \
	lib/selftest/steps.c lib/selftest/steps.h

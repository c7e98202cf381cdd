check_PROGRAMS += tests/unit/promise/test_promise
tests_unit_promise_test_promise_SOURCES = \
	tests/unit/promise/cleanings.c \
	tests/unit/promise/drivers.c \
	tests/unit/promise/faults.c \
	tests/unit/promise/freezes.c \
	tests/unit/promise/judge.c \
	tests/unit/promise/lives.c \
	tests/unit/promise/model.h \
	tests/unit/promise/orders.c \
	tests/unit/promise/rack_faults.c \
	tests/unit/promise/racks.c \
	tests/unit/promise/tasks.c \
	tests/unit/promise/test_promise.c \
	tests/unit/promise/trials.c \
	tests/unit/promise/world.c
tests_unit_promise_test_promise_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=g_mutex_lock
tests_unit_promise_test_promise_LDADD = tests/fake/libfake.a $(LDADD)

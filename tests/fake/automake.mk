check_LIBRARIES += tests/fake/libfake.a
tests_fake_libfake_a_SOURCES = tests/fake/clock.c tests/fake/clock.h

include tests/fake/devices/automake.mk
include tests/fake/hosts/automake.mk
include tests/fake/oned/automake.mk

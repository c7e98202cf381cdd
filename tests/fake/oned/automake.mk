# oned in memory.
tests_fake_libfake_a_SOURCES += \
	tests/fake/oned/accounts.c \
	tests/fake/oned/database.c \
	tests/fake/oned/describe.c \
	tests/fake/oned/hosts.c \
	tests/fake/oned/internal.h \
	tests/fake/oned/lifecycle.c \
	tests/fake/oned/objects.c \
	tests/fake/oned/oned.c tests/fake/oned/oned.h \
	tests/fake/oned/pci.c \
	tests/fake/oned/rank.c tests/fake/oned/rank.h \
	tests/fake/oned/rights.c \
	tests/fake/oned/template.c tests/fake/oned/template.h \
	tests/fake/oned/vms.c \
	tests/fake/oned/vnets.c \
	tests/fake/oned/zone.c

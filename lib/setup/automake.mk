lib_libonefabric_a_SOURCES += \
	lib/setup/account.c \
	lib/setup/bridge.c \
	lib/setup/frontends.c \
	lib/setup/hosts.c \
	lib/setup/item.c \
	lib/setup/keys.c \
	lib/setup/leaves.c \
	lib/setup/lines.c lib/setup/lines.h \
	lib/setup/oned.c \
	lib/setup/pci_filter.c lib/setup/pci_filter.h \
	lib/setup/pci_lists.c \
	lib/setup/probes.c \
	lib/setup/release.c \
	lib/setup/remotes.c \
	lib/setup/request.h \
	lib/setup/retired_keys.c \
	lib/setup/run.h \
	lib/setup/scheduler.c \
	lib/setup/setup.c lib/setup/setup.h

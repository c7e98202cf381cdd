# Leaves, subnet managers and NVLink domains in memory.
tests_fake_libfake_a_SOURCES += \
	tests/fake/devices/config_file.c tests/fake/devices/config_file.h \
	tests/fake/devices/fabric.c tests/fake/devices/fabric.h \
	tests/fake/devices/fabric_cables.c \
	tests/fake/devices/fabric_machine.c \
	tests/fake/devices/fabric_opensm.c \
	tests/fake/devices/fabric_private.h \
	tests/fake/devices/fabric_ufm.c \
	tests/fake/devices/leaf.c tests/fake/devices/leaf.h \
	tests/fake/devices/leaf_config.c \
	tests/fake/devices/leaf_kernel.c \
	tests/fake/devices/leaf_links.c \
	tests/fake/devices/leaf_nv.c \
	tests/fake/devices/leaf_nvued.c \
	tests/fake/devices/leaf_ports.c \
	tests/fake/devices/leaf_private.h \
	tests/fake/devices/leaf_sshd.c \
	tests/fake/devices/leaf_state.c \
	tests/fake/devices/leaf_typing.c \
	tests/fake/devices/nmxc.c tests/fake/devices/nmxc.h \
	tests/fake/devices/nmxc_config.c \
	tests/fake/devices/nmxc_gateway.c \
	tests/fake/devices/nmxc_methods.c \
	tests/fake/devices/nmxc_private.h \
	tests/fake/devices/nmxc_wire.c tests/fake/devices/nmxc_wire.h \
	tests/fake/devices/pod.c tests/fake/devices/pod.h

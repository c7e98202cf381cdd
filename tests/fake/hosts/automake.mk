tests_fake_libfake_a_SOURCES += \
	tests/fake/hosts/actions.c tests/fake/hosts/actions.h \
	tests/fake/hosts/cleaning.c tests/fake/hosts/cleaning.h \
	tests/fake/hosts/cloud.c tests/fake/hosts/cloud.h \
	tests/fake/hosts/cloud_racks.c \
	tests/fake/hosts/cloud_vms.c \
	tests/fake/hosts/hosts.c tests/fake/hosts/hosts.h \
	tests/fake/hosts/syslog.c tests/fake/hosts/syslog.h

lib_libonefabric_a_SOURCES += \
	lib/repair/control.h \
	lib/repair/control_commands.c \
	lib/repair/control_opennebula.c \
	lib/repair/proof_vm.c lib/repair/proof_vm.h \
	lib/repair/repair.c lib/repair/repair.h \
	lib/repair/workload.c lib/repair/workload.h

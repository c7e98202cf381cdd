lib_libonefabric_a_SOURCES += \
	lib/repair/proof_vm.c lib/repair/proof_vm.h \
	lib/repair/repair.c lib/repair/repair.h \
	lib/repair/ward.h \
	lib/repair/ward_commands.c \
	lib/repair/ward_opennebula.c

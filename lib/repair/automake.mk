lib_libonefabric_a_SOURCES += \
	lib/repair/abort.c lib/repair/abort.h \
	lib/repair/advice.c lib/repair/advice.h \
	lib/repair/control.h \
	lib/repair/control_commands.c \
	lib/repair/control_opennebula.c \
	lib/repair/needs.c lib/repair/needs.h \
	lib/repair/plan.c lib/repair/plan.h \
	lib/repair/proof_vm.c lib/repair/proof_vm.h \
	lib/repair/record.c lib/repair/record.h \
	lib/repair/repair.c lib/repair/repair.h \
	lib/repair/restart.c lib/repair/restart.h \
	lib/repair/run.c lib/repair/run.h \
	lib/repair/workload.c lib/repair/workload.h

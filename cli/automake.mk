bin_PROGRAMS = cli/onefabric
cli_onefabric_SOURCES = \
	cli/adopt.c \
	cli/capacity.c \
	cli/command.c cli/command.h \
	cli/converge.c \
	cli/doctor.c \
	cli/fanout.c cli/fanout.h \
	cli/gpumap.c \
	cli/log.c \
	cli/main.c \
	cli/maintenance.c \
	cli/print.c cli/print.h \
	cli/run.c cli/run.h \
	cli/options.c \
	cli/partitions.c \
	cli/repair.c \
	cli/setup.c \
	cli/status.c \
	cli/tenant.c \
	cli/tenant_view.c \
	cli/wiring.c

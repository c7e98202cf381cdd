bin_PROGRAMS = cli/onefabric
cli_onefabric_SOURCES = cli/main.c
cli_onefabric_LDADD = cli/libcommand.a $(LDADD)

noinst_LIBRARIES += cli/libcommand.a
cli_libcommand_a_SOURCES = \
	cli/command.c cli/command.h \
	cli/doctor.c \
	cli/evidence.c \
	cli/links.c \
	cli/pod_check.c \
	cli/pod_plan.c \
	cli/print.c cli/print.h \
	cli/repair.c \
	cli/run.c cli/run.h \
	cli/selftest.c cli/selftest.h \
	cli/setup.c \
	cli/status.c \
	cli/suggest.c cli/suggest.h \
	cli/survey.c

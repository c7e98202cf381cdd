# Whole jobs, which the command and the daemon both call.
lib_libonefabric_a_SOURCES += \
	lib/jobs/call.c lib/jobs/call.h \
	lib/jobs/job.c lib/jobs/job.h \
	lib/jobs/list.c lib/jobs/list.h \
	lib/jobs/mode.c lib/jobs/mode.h \
	lib/jobs/selection.c lib/jobs/selection.h

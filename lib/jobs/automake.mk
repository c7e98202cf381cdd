# Whole jobs, which the command and the daemon both call.
lib_libonefabric_a_SOURCES += \
	lib/jobs/adopt.c lib/jobs/adopt.h \
	lib/jobs/call.c lib/jobs/call.h \
	lib/jobs/capacity.c lib/jobs/capacity.h \
	lib/jobs/fanout.c lib/jobs/fanout.h \
	lib/jobs/gpumap.c lib/jobs/gpumap.h \
	lib/jobs/job.c lib/jobs/job.h \
	lib/jobs/list.c lib/jobs/list.h \
	lib/jobs/log.c lib/jobs/log.h \
	lib/jobs/maintenance.c lib/jobs/maintenance.h \
	lib/jobs/mode.c lib/jobs/mode.h \
	lib/jobs/names.c lib/jobs/names.h \
	lib/jobs/partitions.c lib/jobs/partitions.h \
	lib/jobs/selection.c lib/jobs/selection.h \
	lib/jobs/setup.c lib/jobs/setup.h \
	lib/jobs/status.c lib/jobs/status.h \
	lib/jobs/survey.c lib/jobs/survey.h \
	lib/jobs/sync.c lib/jobs/sync.h \
	lib/jobs/tenant.c lib/jobs/tenant.h \
	lib/jobs/tenant_devices.c lib/jobs/tenant_devices.h \
	lib/jobs/tenant_edit.c lib/jobs/tenant_edit.h \
	lib/jobs/tenant_view.c lib/jobs/tenant_view.h \
	lib/jobs/verify.c lib/jobs/verify.h \
	lib/jobs/wiring.c lib/jobs/wiring.h \
	lib/jobs/wiring_approve.c lib/jobs/wiring_approve.h \
	lib/jobs/wiring_discover.c lib/jobs/wiring_discover.h \
	lib/jobs/wiring_export.c lib/jobs/wiring_export.h \
	lib/jobs/wiring_import.c lib/jobs/wiring_import.h \
	lib/jobs/wiring_remove.c lib/jobs/wiring_remove.h \
	lib/model/partition_tools.h \
	lib/planes/nvswitch/partition_tools.c lib/planes/nvswitch/partition_tools.h

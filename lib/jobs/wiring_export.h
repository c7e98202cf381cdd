/* The wiring as a sheet that 'wiring import' reads. */
#pragma once

#include "jobs/selection.h"

enum exit_status job_wiring_export(const struct job_context *context,
                                   const struct hosts_request *request, struct job_report *result,
                                   GError **error);

extern const struct job_type wiring_export_job;

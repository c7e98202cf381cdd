/* Each host's Service VM, partitions and ports, and the refused VMs, maintenance and repairs.  It
 * asks oned alone, so it is quick and works with hosts that are away. */
#pragma once

#include "jobs/selection.h"

enum exit_status job_status(const struct job_context *context, const struct hosts_request *request,
                            struct job_report *result, GError **error);

extern const struct job_type status_job;

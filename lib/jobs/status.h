/* Each host's Service VM, partitions and ports, and the refused VMs, maintenance, repairs and leaks
 * on record.  It asks oned and the racks' controllers, but no host and no switch. */
#pragma once

#include "jobs/selection.h"

enum exit_status job_status(const struct job_context *context, const struct hosts_request *request,
                            struct job_report *result, GError **error);

extern const struct job_type status_job;

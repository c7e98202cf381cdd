/* The host keys of switches that 'setup' does not know: spines, and leaves before any wiring. */
#pragma once

#include "jobs/job.h"

/* Shows the host keys of those 'switches' (addresses) that have none on record, and records them
 * if the user agrees.  It never replaces a key.  A switch that does not answer is left out. */
bool pod_record_host_keys(const struct job_context *context, const GPtrArray *switches, bool yes,
                          GError **error);

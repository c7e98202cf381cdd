/* Shows or sets what onefabric may do on hosts.  It uses nothing of ours on the host but a file, so
 * it works when the rest does not. */
#pragma once

#include "jobs/selection.h"

struct mode_request {
    char *mode; /* NULL only shows it. */
    struct host_selection selection;
};

enum exit_status job_mode(const struct job_context *context, const struct mode_request *request,
                          struct job_report *result, GError **error);

extern const struct job_type mode_job;

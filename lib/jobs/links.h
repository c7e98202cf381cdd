/* onefabric links */
#pragma once

#include "jobs/selection.h"

struct links_request {
    struct host_selection selection;
    char *tenant;
    bool all;
    bool stored;
};

enum exit_status job_links(const struct job_context *context, const struct links_request *request,
                           struct job_report *result, GError **error);

extern const struct job_type links_job;

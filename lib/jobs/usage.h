/* GPU-hours and port-hours. */
#pragma once

#include "jobs/job.h"

/* Each may be NULL. */
struct usage_request {
    char *by;
    char *since, *until;
};

enum exit_status job_usage(const struct job_context *context, const struct usage_request *request,
                           struct job_report *result, GError **error);

extern const struct job_type usage_job;

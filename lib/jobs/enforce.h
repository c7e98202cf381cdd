/* Removes the default partition of a fabric, after showing whose jobs that cuts. */
#pragma once

#include "jobs/job.h"

struct enforce_request {
    char *name;
    bool dry_run;
    bool yes;
};

struct enforce_result {
    struct job_report report; /* Who is affected, which is previewed. */
    bool was_there;
    bool removed;
};

enum exit_status job_fabric_enforce(const struct job_context *context,
                                    const struct enforce_request *request,
                                    struct enforce_result *result, GError **error);

extern const struct job_type fabric_enforce_job;

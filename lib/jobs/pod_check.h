/* onefabric pod check: compares the live switches with a plan, or with what any pod needs. */
#pragma once

#include "jobs/job.h"

struct pod_check_request {
    char *plan;      /* A pod.conf, or its directory; or NULL. */
    char **switches; /* Without a plan, those to read besides the wired leaves. */
    bool record_keys;
    bool yes;
};

/* The JSON is that of planes/pod_checker.h, and the rows are its findings. */
enum exit_status job_pod_check(const struct job_context *context,
                               const struct pod_check_request *request, struct job_report *result,
                               GError **error);

extern const struct job_type pod_check_job;

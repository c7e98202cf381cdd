/* onefabric pod plan: the cables, addresses and switches' configuration of a new pod. */
#pragma once

#include "jobs/job.h"
#include "pod/conf.h"

struct pod_plan_request {
    char *file;
    char *out;
    struct pod_values values;
    bool ipv6;
    bool force;
};

enum exit_status job_pod_plan(const struct job_context *context,
                              const struct pod_plan_request *request, struct job_report *result,
                              GError **error);

extern const struct job_type pod_plan_job;

/* Finds why NVLink is down: on hosts, on this machine, or in saved output.  It changes nothing. */
#pragma once

#include "jobs/selection.h"

struct doctor_request {
    char **output; /* Files of saved output. */
    struct host_selection selection;
    bool local;
    int vm;   /* -1 if not given. */
    int gpus; /* 0 if not given. */
    bool prove;
    char *bundle;
};

enum exit_status job_doctor(const struct job_context *context, const struct doctor_request *request,
                            struct job_report *result, GError **error);

extern const struct job_type doctor_job;

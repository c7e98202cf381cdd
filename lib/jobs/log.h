/* Searches the audit log of this machine, and perhaps of the hosts. */
#pragma once

#include "jobs/selection.h"

/* Each text is a filter, or NULL. */
struct log_request {
    char **hosts;
    int vm; /* -1 for any. */
    char *tenant, *device, *actor, *action, *before, *after, *result;
    char *since, *until, *at;
    int limit; /* 0 for all. */
    char *cursor;
    bool from_hosts;
    bool check;
};

enum exit_status job_log(const struct job_context *context, const struct log_request *request,
                         struct job_report *result, GError **error);

extern const struct job_type log_job;

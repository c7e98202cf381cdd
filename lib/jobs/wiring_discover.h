/* Compares the wiring with what the switches see, and records new InfiniBand ports. */
#pragma once

#include "jobs/job.h"

struct wiring_discover_request {
    char **leaves; /* NULL for all that are wired, and for InfiniBand. */
    bool yes;
};

struct wiring_discover_result {
    struct job_report report; /* The ports that were seen.  It is previewed. */
    guint recorded;
};

enum exit_status job_wiring_discover(const struct job_context *context,
                                     const struct wiring_discover_request *request,
                                     struct wiring_discover_result *result, GError **error);

extern const struct job_type wiring_discover_job;

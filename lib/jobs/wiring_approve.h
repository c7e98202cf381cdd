/* Makes rows that were edited in hosts' templates count. */
#pragma once

#include "jobs/selection.h"
#include "jobs/wiring.h"

struct wiring_approve_request {
    struct host_selection selection;
    struct wiring_consent consent;
};

enum exit_status job_wiring_approve(const struct job_context *context,
                                    const struct wiring_approve_request *request,
                                    struct wiring_result *result, GError **error);

extern const struct job_type wiring_approve_job;

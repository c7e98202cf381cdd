/* Parks ports and removes their rows. */
#pragma once

#include "jobs/wiring.h"

struct wiring_remove_request {
    char **hosts;
    char *device;
    char *leaf;
    char *port;
    struct wiring_consent consent;
};

enum exit_status job_wiring_remove(const struct job_context *context,
                                   const struct wiring_remove_request *request,
                                   struct wiring_result *result, GError **error);

extern const struct job_type wiring_remove_job;

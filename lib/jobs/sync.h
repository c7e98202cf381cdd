/* Makes the fabrics match OpenNebula, unless that would take too many ports away at once. */
#pragma once

#include "jobs/survey.h"

struct sync_request {
    struct host_selection selection;
    bool dry_run;
    bool yes; /* Even above max_removal_percent. */
};

/* A plan that the removal brake holds back is in the result, beside the error. */
enum exit_status job_sync(const struct job_context *context, const struct sync_request *request,
                          struct survey_result *result, GError **error);

extern const struct job_type sync_job;

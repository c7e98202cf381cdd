/* Makes tenants of the networks that an operator made by hand.  It changes no switch. */
#pragma once

#include "jobs/job.h"

struct adopt_request {
    char *vrf; /* At most one of these three, */
    char *pkey;
    char *partition;
    char *user;  /* and then at most one of these. */
    char *group; /* Empty for the one that is called as the VRF is. */
    bool dry_run;
    bool yes;
};

struct adopt_result {
    struct job_report report; /* The plan, which is previewed. */
    int adopted;
};

enum exit_status job_adopt(const struct job_context *context, const struct adopt_request *request,
                           struct adopt_result *result, GError **error);

extern const struct job_type adopt_job;

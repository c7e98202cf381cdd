/* Whether two tenants, VMs or ports can reach each other, by the proof alone.  It plans nothing and
 * changes nothing. */
#pragma once

#include "jobs/job.h"

/* The two ends are given either as 'ends' or as the other two. */
struct reach_request {
    char **ends;
    char *from;
    char *to;
};

enum exit_status job_reach(const struct job_context *context, const struct reach_request *request,
                           struct job_report *result, GError **error);

extern const struct job_type reach_job;

/* The evidence for one tenant over a period.  It is for that tenant's eyes, so it is made only of
 * her own holdings, of times, of counts and of fixed words. */
#pragma once

#include "jobs/job.h"

struct report_request {
    char *tenant;
    int id;              /* Of the tenant's document, or -1. */
    char *since, *until; /* Or NULL. */
    bool html;           /* For the printer. */
};

enum exit_status job_tenant_report(const struct job_context *context,
                                   const struct report_request *request, struct job_report *result,
                                   GError **error);

extern const struct job_type report_job;

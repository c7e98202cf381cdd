/* Keeping repairs away from a host, a leaf, a port or a rail plane while an engineer is at work
 * there. */
#pragma once

#include "jobs/job.h"

/* One host; one rail plane; or a leaf, with or without a port. */
struct maintenance_request {
    char *host;
    char *leaf;
    char *port;
    char *plane;
    char *reason; /* These two only for a start. */
    bool dry_run;
};

struct maintenance_result {
    struct job_report report; /* Of a start, the VMs that are affected. */
    char *place;              /* For people. */
    bool ended;               /* False if it had no maintenance to end. */
};

enum exit_status job_maintenance_start(const struct job_context *context,
                                       const struct maintenance_request *request,
                                       struct maintenance_result *result, GError **error);
enum exit_status job_maintenance_end(const struct job_context *context,
                                     const struct maintenance_request *request,
                                     struct maintenance_result *result, GError **error);
enum exit_status job_maintenance_list(const struct job_context *context, const void *no_request,
                                      struct job_report *result, GError **error);

extern const struct job_type maintenance_start_job, maintenance_end_job, maintenance_list_job;

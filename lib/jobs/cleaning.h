/* Cleaning devices between tenants by hand, and releasing one that is held back. */
#pragma once

#include "jobs/selection.h"

struct cleaning_request {
    struct host_selection selection;
    char **devices;
    bool all;
    char *reason;
};

enum exit_status job_cleaning_run(const struct job_context *context,
                                  const struct cleaning_request *request, struct job_report *result,
                                  GError **error);
enum exit_status job_cleaning_release(const struct job_context *context,
                                      const struct cleaning_request *request,
                                      struct job_report *result, GError **error);

/* For 'status': the devices that wait for a cleaning or are held back, by the hosts' monitoring. */
json_t *cleaning_list_reported(const GPtrArray *hosts);

extern const struct job_type cleaning_run_job, cleaning_release_job;

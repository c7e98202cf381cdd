/* The links that placement avoids. */
#pragma once

#include "jobs/job.h"

enum exit_status job_unfit_list(const struct job_context *context, const void *no_request,
                                struct job_report *result, GError **error);
extern const struct job_type unfit_list_job;

struct unfit_clear_request {
    char *host;
    char *device; /* NULL for all of the host's. */
};

enum exit_status job_unfit_clear(const struct job_context *context,
                                 const struct unfit_clear_request *request,
                                 struct job_report *result, GError **error);
extern const struct job_type unfit_clear_job;

/* {"dead", "sick"}: how many links of 'hosts' are.  NULL if none is either. */
json_t *unfit_count(const struct settings *settings, const GPtrArray *hosts);

/* Compares what OpenNebula grants with what each device has, and looks for paths between tenants.
 * It changes no device. */
#pragma once

#include "jobs/survey.h"

struct verify_request {
    struct host_selection selection;
    char *tenant;
    int vm; /* -1 for any. */
};

enum exit_status job_verify(const struct job_context *context, const struct verify_request *request,
                            struct survey_result *result, GError **error);

/* The proof and the result, for a survey with evidence.  'tenant' is the request's, or NULL. */
enum exit_status verify_conclude(const struct job_context *context,
                                 const struct verify_request *request, const struct tenant *tenant,
                                 const struct survey *survey, struct survey_result *result);

extern const struct job_type verify_job;

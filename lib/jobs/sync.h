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

/* The steps of that job, for the daemon, which has a survey already. */

/* What an earlier release, or an interrupted change, left to do. */
void sync_finish_old_work(const struct job_context *context, bool whole_cloud, GPtrArray *report);

/* Fails if the survey's plan takes too many ports away, and nobody agrees to that. */
bool sync_check_brake(const struct job_context *context, bool yes, const GPtrArray *report,
                      GError **error);

/* Cordons dead hosts, finishes re-pinnings and narrowings, and retries refused boots. */
void sync_tend(const struct job_context *context, const struct sync *sync, const GPtrArray *hosts,
               const GPtrArray *survey, bool dry_run, GPtrArray *report);

extern const struct job_type sync_job;

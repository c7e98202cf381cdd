/* What the jobs that change the wiring share. */
#pragma once

#include "cabling/plan.h"
#include "jobs/job.h"

struct wiring_consent {
    bool dry_run;
    bool yes;
    bool force;
};

struct wiring_result {
    struct job_report report; /* The rows that change.  It is previewed. */
    guint hosts;              /* How many they are on. */
    bool only_planned;
};

struct wiring_change {
    /* Plans it for *hosts, which are all of oned's, and which it may narrow or replace.  It is
     * called again after the operator was asked. */
    struct cabling_plan *(*plan)(const struct job_context *, const void *request, GPtrArray **hosts,
                                 GError **);
    const void *request;
    const char *deed; /* With NULL, the operator is asked only before ports are parked. */
};

/* Refuses a plan with problems.  Else previews it and, given consent, applies it.  No other change
 * of the wiring comes between the reading of the hosts and the writing. */
enum exit_status wiring_carry_out(const struct job_context *context,
                                  const struct wiring_change *change,
                                  const struct wiring_consent *consent,
                                  struct wiring_result *result, GError **error);

/* Complains of each of 'texts', or of the first of many, after 'prefix'. */
void wiring_complain(const struct job_context *context, const char *prefix, const GPtrArray *texts);

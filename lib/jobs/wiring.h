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
    const struct cabling_plan *plan;
    GHashTable *cloud_wiring;
    const char *deed; /* With NULL, the operator is asked only before ports are parked. */
};

/* To be held from before the hosts are read.  A dry run takes none, and leaves *lock as it is. */
bool wiring_lock(const struct job_context *context, const struct wiring_consent *consent, int *lock,
                 GError **error);
void wiring_unlock(int lock);

/* Refuses a plan with problems.  Else previews it and, given consent, applies it. */
bool wiring_carry_out(const struct job_context *context, const struct wiring_change *change,
                      const struct wiring_consent *consent, struct wiring_result *result,
                      GError **error);

/* Complains of each of 'texts', or of the first of many, after 'prefix'. */
void wiring_complain(const struct job_context *context, const char *prefix, const GPtrArray *texts);

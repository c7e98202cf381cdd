#include "jobs/wiring.h"

#include <unistd.h>

#include "cabling/apply.h"
#include "cabling/approve.h"
#include "util/each.h"

#define MAX_COMPLAINTS 50

void
wiring_complain(const struct job_context *context, const char *prefix, const GPtrArray *texts)
{
    for (guint i = 0; i < MIN(texts->len, MAX_COMPLAINTS); i++) {
        job_complain(context, "%s%s", prefix, (const char *)texts->pdata[i]);
    }
    if (texts->len > MAX_COMPLAINTS) {
        job_complain(context, "%sand %u more", prefix, texts->len - MAX_COMPLAINTS);
    }
}

bool
wiring_lock(const struct job_context *context, const struct wiring_consent *consent, int *lock,
            GError **error)
{
    struct sync sync = job_sync_of(context);

    if (consent->dry_run) {
        return true;
    }
    *lock = cabling_lock(&sync, error);
    return *lock >= 0;
}

void
wiring_unlock(int lock)
{
    if (lock >= 0) {
        close(lock);
    }
}

static bool
is_confirmed(const struct job_context *context, const struct wiring_change *change, bool yes)
{
    const char *deed = change->deed;

    FOR_EACH (struct rewiring, rewiring, change->plan->rewirings) {
        if (!deed && rewiring->released->len) {
            deed = "parks the old ports of these rows";
        }
    }
    if (!deed || !change->plan->rewirings->len) {
        return true;
    }
    return job_confirm(context, yes, deed);
}

bool
wiring_carry_out(const struct job_context *context, const struct wiring_change *change,
                 const struct wiring_consent *consent, struct wiring_result *result, GError **error)
{
    const struct cabling_plan *plan = change->plan;
    struct sync sync = job_sync_of(context);

    if (plan->problems->len) {
        wiring_complain(context, "", plan->problems);
        return fail(error, ERROR_FAILED, "nothing was written; correct %u row(s)",
                    plan->problems->len);
    }
    wiring_complain(context, "warning: ", plan->warnings);
    job_report_rows(&result->report, "changes", json_incref(plan->changes),
                    (const char *[]){"change", "host", "device", "before", "after", NULL});
    result->hosts = plan->rewirings->len;
    result->only_planned = consent->dry_run;
    job_preview(context, &result->report);
    if (consent->dry_run) {
        return true;
    }
    if (!is_confirmed(context, change, consent->yes)) {
        return fail(error, ERROR_FAILED,
                    "no row was written: rows would change or go; check them, then add --yes");
    }
    sync.cloud_wiring = change->cloud_wiring;
    return cabling_apply(&sync, plan, consent->force, error);
}

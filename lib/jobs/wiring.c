#include "jobs/wiring.h"

#include "cabling/apply.h"
#include "cabling/approve.h"
#include "model/host_mode.h"
#include "one/hosts.h"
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

/* A fabric has thousands of uplinks, but each row that might have been a NIC's is named. */
static void
tell_skipped(const struct job_context *context, const json_t *skipped)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < json_array_size(skipped); i++) {
        const json_t *row = json_array_get(skipped, i);
        g_autofree char *text =
            g_strdup_printf("%s: %s", json_text_at(row, "origin"), json_text_at(row, "reason"));

        if (json_is_true(json_at(row, "unknown"))) {
            job_complain(context, "skipped %s", text);
        } else {
            g_ptr_array_add(others, g_steal_pointer(&text));
        }
    }
    wiring_complain(context, "skipped ", others);
}

static bool
check_plan(const struct job_context *context, const struct cabling_plan *plan, GError **error)
{
    wiring_complain(context, "", plan->problems);
    if (plan->skippable) {
        return fail(error, ERROR_FAILED,
                    "nothing was written; correct %u row(s); --skip-unknown would skip %u of them",
                    plan->problems->len, plan->skippable);
    }
    if (plan->problems->len) {
        return fail(error, ERROR_FAILED, "nothing was written; correct %u row(s)",
                    plan->problems->len);
    }
    if (json_array_size(plan->skipped) && !plan->new_wires->len) {
        tell_skipped(context, plan->skipped);
        return fail(
            error, ERROR_FAILED,
            "nothing was written, since every row was skipped; check the file's names and columns");
    }
    return true;
}

static void
report_remarks(const struct cabling_plan *plan, json_t *json)
{
    json_t *warnings = json_array();

    FOR_EACH (char, warning, plan->warnings) {
        json_array_append_new(warnings, json_text(warning));
    }
    json_object_set_new(json, "warnings", warnings);
    json_object_set(json, "skipped", plan->skipped);
}

/* A plan, what it rests on, and the lock that keeps that true. */
struct wiring_draft {
    struct wiring_lock *lock; /* Or NULL. */
    GPtrArray *hosts;
    GHashTable *cloud_wiring;
    struct cabling_plan *plan;
};
typedef struct wiring_draft wiring_draft_t;

static void
draft_clear(struct wiring_draft *draft)
{
    wiring_lock_release(draft->lock);
    cabling_plan_free(draft->plan);
    g_clear_pointer(&draft->cloud_wiring, g_hash_table_unref);
    g_clear_pointer(&draft->hosts, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wiring_draft_t, draft_clear)

static void
warn_of_unparked(const struct cabling_plan *plan)
{
    FOR_EACH (struct rewiring, rewiring, plan->rewirings) {
        const char *mode = rewiring->host->reported.mode;

        if (rewiring->released->len && mode && !host_enforces(rewiring->host)) {
            g_ptr_array_add(
                plan->warnings,
                g_strdup_printf(
                    "host %s does not enforce, so its old ports are not parked, and keep any tenant's network that they have; run 'onefabric verify' afterwards",
                    rewiring->host->name));
        }
    }
}

static bool
draft_make(const struct job_context *context, const struct wiring_change *change, bool dry_run,
           struct wiring_draft *draft, GError **error)
{
    struct sync sync = job_sync_of(context);

    if (!dry_run) {
        draft->lock = cabling_lock(&sync, error);
        if (!draft->lock) {
            return false;
        }
    }
    draft->hosts = one_read_hosts(context->one, error);
    if (!draft->hosts) {
        return false;
    }
    draft->cloud_wiring = hosts_wiring(draft->hosts);
    draft->plan = change->plan(context, change->request, &draft->hosts, error);
    if (!draft->plan) {
        return false;
    }
    warn_of_unparked(draft->plan);
    return check_plan(context, draft->plan, error);
}

static bool
draft_apply(const struct job_context *context, const struct wiring_draft *draft, bool force,
            GError **error)
{
    struct sync sync = job_sync_of(context);

    sync.cloud_wiring = draft->cloud_wiring;
    return cabling_apply(&sync, draft->plan, force, error);
}

/* What the operator must agree to, or NULL. */
static const char *
find_deed(const struct wiring_change *change, const struct cabling_plan *plan)
{
    FOR_EACH (struct rewiring, rewiring, plan->rewirings) {
        if (change->deed) {
            return change->deed;
        }
        if (rewiring->released->len) {
            return "parks the old ports of these rows";
        }
    }
    return NULL;
}

static bool
carry_out(const struct job_context *context, const struct wiring_change *change,
          const struct wiring_consent *consent, struct wiring_result *result, GError **error)
{
    g_auto(wiring_draft_t) shown = {0};

    if (!draft_make(context, change, consent->dry_run, &shown, error)) {
        return false;
    }

    const char *deed = consent->yes ? NULL : find_deed(change, shown.plan);

    /* Nobody is to wait for a person who is asked. */
    if (deed) {
        g_clear_pointer(&shown.lock, wiring_lock_release);
    }
    tell_skipped(context, shown.plan->skipped);
    wiring_complain(context, "warning: ", shown.plan->warnings);
    job_report_rows(&result->report, "changes", json_incref(shown.plan->changes),
                    (const char *[]){"change", "host", "device", "before", "after", NULL});
    if (shown.plan->skipped) {
        report_remarks(shown.plan, result->report.json);
    }
    result->hosts = shown.plan->rewirings->len;
    result->only_planned = consent->dry_run;
    job_preview(context, &result->report);
    if (consent->dry_run) {
        return true;
    }
    if (!deed) {
        return draft_apply(context, &shown, consent->force, error);
    }
    if (!job_confirm(context, false, deed)) {
        return fail(error, ERROR_FAILED,
                    "no row was written: rows would change or go; check them, then add --yes");
    }

    g_auto(wiring_draft_t) present = {0};

    if (!draft_make(context, change, false, &present, error)) {
        return false;
    }
    if (!json_equal(present.plan->changes, shown.plan->changes)) {
        return fail(
            error, ERROR_FAILED,
            "no row was written: these rows have changed since you were asked; run it again");
    }
    return draft_apply(context, &present, consent->force, error);
}

enum exit_status
wiring_carry_out(const struct job_context *context, const struct wiring_change *change,
                 const struct wiring_consent *consent, struct wiring_result *result, GError **error)
{
    return carry_out(context, change, consent, result, error) ? STATUS_OK : STATUS_FAILED;
}

#include "jobs/wiring_approve.h"

#include "cabling/review.h"

static struct cabling_plan *
plan_approval(const struct job_context *context, const void *untyped, GPtrArray **hosts,
              GError **error)
{
    const struct wiring_approve_request *request = untyped;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();

    g_ptr_array_extend(chosen, *hosts, NULL, NULL);
    if (!selection_narrow_with_offline(context, &request->selection, chosen, error)) {
        return NULL;
    }

    struct cabling_plan *plan = cabling_plan_approval(*hosts, chosen);

    cabling_review(plan, context->settings, *hosts);
    return plan;
}

enum exit_status
job_wiring_approve(const struct job_context *context, const struct wiring_approve_request *request,
                   struct wiring_result *result, GError **error)
{
    struct wiring_change change = {plan_approval, request,
                                   "approves these rows, which a host can have written itself"};

    return wiring_carry_out(context, &change, &request->consent, result, error);
}

JOB_DEFINE_RUN(job_wiring_approve)

static const struct job_member members[] = {
    SELECTION_MEMBERS(struct wiring_approve_request, "Approve only the rows of"),
    JOB_FLAG_MEMBER(struct wiring_approve_request, consent.dry_run, "dry-run",
                    "List the edited rows, and approve none"),
    JOB_FLAG_MEMBER(struct wiring_approve_request, consent.yes, "yes",
                    "Approve them without asking, though a host can have written them"),
    JOB_FLAG_MEMBER(struct wiring_approve_request, consent.force, "force",
                    "Do not park the old ports, as for a leaf that is gone"),
    {0},
};

const struct job_type wiring_approve_job = {
    .name = "wiring approve",
    .summary = "Make rows that were edited in hosts' templates count",
    .example = "--host gpu01",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct wiring_approve_request),
    .result_size = sizeof(struct wiring_result),
    .run = job_wiring_approve_untyped,
};

/* Sync for one tenant, after a change of its document. */
#include "sync/converge.h"
#include "sync/pass.h"
#include "sync/remarks.h"
#include "util/each.h"

struct tenant_sync {
    const struct tenant *tenant;
    GPtrArray *outcome;
    GPtrArray *objections;
};

static bool
concerns(const struct tenant *tenant, const struct target *target, const struct want *want)
{
    bool spare = want->intent == INTENT_PARK && !want->network;

    if (want->kind != DEVICE_NIC || !target_is_enforcing(target)) {
        return false;
    }
    if (g_strcmp0(want->tenant, tenant->name) == 0) {
        return true;
    }
    if (tenant_number_on(tenant, want->wire) <= 0) {
        return false;
    }
    if (target->snapshot->host->bare_metal) {
        return spare;
    }
    return wire_role(want->wire)->is_trunk || (spare && tenant->state == TENANT_DELETING);
}

static void
sync_some(struct round *round, void *context)
{
    struct tenant_sync *progress = context;

    FOR_EACH (struct target, target, round->run.targets) {
        FOR_EACH (struct want, want, target->wants) {
            want->in_scope = concerns(progress->tenant, target, want);
            if (want->kind == DEVICE_NIC && want->objection) {
                remark_objection(target, want, progress->objections);
            }
        }
    }
    converge_round(round);
}

static void
start_over(GPtrArray *report, void *context)
{
    const struct tenant_sync *progress = context;

    report_add_changes(progress->outcome, report);
    g_ptr_array_set_size(report, 0);
    g_ptr_array_set_size(progress->objections, 0);
}

/* A fault that was there before, on a port that the tenant has no part in, is not this change's. */
static bool
is_in_the_way(const struct finding *finding, const struct tenant *tenant)
{
    if (!finding->has_address || finding_status(finding) == STATUS_OK ||
        finding->verdict == VERDICT_DOWN) {
        return false;
    }
    if (finding->wanted_network || finding->found_network == tenant_network(tenant)) {
        return true;
    }
    return finding->outcome != OUTCOME_NONE || finding->verdict == VERDICT_UNKNOWN ||
           finding->verdict >= VERDICT_REFUSED;
}

bool
sync_tenant(const struct sync *sync, const GPtrArray *hosts, const struct tenant *tenant,
            GPtrArray *outcome, bool *later, GError **error)
{
    g_autoptr(GPtrArray) report = report_new();
    g_autoptr(GPtrArray) objections = report_new();
    struct tenant_sync progress = {tenant, outcome, objections};

    pass_run(&(struct pass){.sync = sync,
                            .access = ACCESS_WRITE,
                            .report = report,
                            .run = sync_some,
                            .start_over = start_over,
                            .context = &progress},
             hosts);
    report_add_changes(outcome, report);
    FOR_EACH (struct finding, finding, objections) {
        if (finding_concerns(finding, tenant)) {
            report_add_copy(outcome, finding);
        }
    }
    FOR_EACH (struct finding, finding, report) {
        /* The ports of a host that is merely away are dealt with, but not those of one unread. */
        if (round_has_dropped(finding)) {
            return fail(error, ERROR_UNKNOWN, "host %s: %s", finding->host, finding->detail);
        }
        if (!finding->can_wait && is_in_the_way(finding, tenant)) {
            return fail(error, ERROR_FAILED, "port %s of %s: %s", finding->device, finding->host,
                        finding->detail ? finding->detail : "it could not be changed");
        }
        *later |= finding->can_wait || (finding->verdict == VERDICT_MAINTENANCE && finding->tenant);
    }
    return true;
}

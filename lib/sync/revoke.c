#include "sync/revoke.h"

#include "util/each.h"

static const struct tenant *
find_suspended(const GPtrArray *tenants, int network)
{
    if (!network) {
        return NULL;
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        if (tenant->state == TENANT_SUSPENDED && tenant_network(tenant) == network) {
            return tenant;
        }
    }
    return NULL;
}

static struct want *
find_want(const GPtrArray *targets, const struct finding *finding)
{
    FOR_EACH (struct target, target, targets) {
        if (target->snapshot->host->id == finding->host_id && target->trigger.event == EVENT_NONE) {
            return desired_find(target->wants, finding->address);
        }
    }
    return NULL;
}

bool
revoke_want(struct want *want, const struct tenant *tenant)
{
    /* A trunk only loses that tenant's network. */
    bool stays = wire_role(want->wire)->is_trunk && want->intent == INTENT_ATTACH;

    if (want->hold == HOLD_NONE && (stays || want->intent == INTENT_PARK)) {
        return false;
    }
    want->revoked = true;
    want->hold = HOLD_NONE;
    want->settled = false;
    if (!stays) {
        want->intent = INTENT_PARK;
        want->network = tenant;
        g_free(want->tenant);
        want->tenant = g_strdup(tenant->name);
    }
    return true;
}

bool
revoke_select(const GPtrArray *targets, const GPtrArray *tenants, GPtrArray *report)
{
    bool any = false;

    for (guint i = report->len; i > 0; i--) {
        struct finding *finding = report->pdata[i - 1];
        const struct tenant *tenant = find_suspended(tenants, finding->found_network);

        finding->revoked = tenant != NULL;
        if (!tenant || !finding->has_address || finding->outcome != OUTCOME_NONE) {
            continue;
        }

        struct want *want = find_want(targets, finding);

        if (want && want->wire && revoke_want(want, tenant)) {
            g_ptr_array_remove_index(report, i - 1);
            any = true;
        }
    }
    if (!any) {
        return false;
    }
    FOR_EACH (struct target, target, targets) {
        FOR_EACH (struct want, want, target->wants) {
            want->in_scope = want->revoked;
        }
    }
    return true;
}

void
revoke_add_results(GPtrArray *report, GPtrArray *results)
{
    FOR_EACH (struct finding, finding, results) {
        finding->revoked = finding->has_address;
    }
    g_ptr_array_extend_and_steal(report, results);
}

#include "sync/incidents.h"

#include "audit/checks.h"
#include "util/each.h"

static const struct tenant *
find_by_network(const GPtrArray *tenants, int network)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (network && tenant_network(tenant) == network) {
            return tenant;
        }
    }
    return NULL;
}

static const struct target *
find_target(const struct round *round, const struct finding *finding)
{
    FOR_EACH (struct target, target, round->run.targets) {
        if (target->snapshot->host->id == finding->host_id) {
            return target;
        }
    }
    return NULL;
}

/* 'found' is the tenant in whose network the port is. */
static bool
is_left_over(const struct target *target, const struct want *want, const struct tenant *found)
{
    const struct snapshot *snapshot = target->snapshot;
    const struct vm *vm = snapshot_vm(snapshot, want->vm_id);

    /* The operator's order to take it away is being carried out. */
    if (found->pending && (snapshot->host->bare_metal || !tenant_is_served(found))) {
        return true;
    }
    if (facts_domain_with(snapshot->facts, want->address) || want->vm_id < 0) {
        return false;
    }
    /* It is taken over before its next VM runs, or that start is undone. */
    if (vm && (target->trigger.event == EVENT_START || vm_phase(vm) == PHASE_BOOTING)) {
        return true;
    }
    if (want->intent != INTENT_PARK) {
        return false;
    }
    return want->tenant ? g_str_equal(want->tenant, found->name) : vm && tenant_owns(found, vm);
}

static void
add_tenants(const struct round *round, const struct finding *finding, const struct tenant *found,
            struct repaired_leaks *leaks)
{
    const struct tenant *holder = tenants_find_name(round->tenants, finding->tenant);

    if (found) {
        checks_add_repaired(leaks, found->id);
    }
    if (holder) {
        checks_add_repaired(leaks, holder->id);
    }
    if (finding->has_one_network) {
        return;
    }
    leaks->may_reach_others = true;
    if (!found && !holder) {
        FOR_EACH (struct tenant, tenant, round->tenants) {
            checks_add_repaired(leaks, tenant->id);
        }
    }
}

void
incidents_note(const struct round *round, GPtrArray *report)
{
    struct repaired_leaks leaks = {0};

    FOR_EACH (struct finding, finding, report) {
        if (finding->verdict != VERDICT_LEAK || finding->outcome == OUTCOME_NONE) {
            continue;
        }

        const struct tenant *found = find_by_network(round->tenants, finding->found_network);
        const struct target *target = finding->has_address ? find_target(round, finding) : NULL;
        const struct want *want = target ? desired_find(target->wants, finding->address) : NULL;

        finding->left_over = want && found && is_left_over(target, want, found);
        /* No report reads a host's records. */
        if (!finding->left_over && finding->outcome == OUTCOME_DONE && !round->sync->host_program) {
            add_tenants(round, finding, found, &leaks);
        }
    }
    checks_record_repair(round->sync->settings, &leaks);
}

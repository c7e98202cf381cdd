#include "model/situation.h"

#include "util/each.h"

/* A newcomer counts first, so that it is refused; then whoever would be hurt by a change.  Each
 * reason outweighs all that follow it. */
static int
claim_weight(const struct situation *at, const struct vm *vm)
{
    return 8 * is_event(at, EVENT_START, vm->id) + 4 * runs_with_device(at, vm->id) +
           2 * (vm_phase(vm) != PHASE_OFF) + (vm->id == at->booked_id);
}

static void
find_claimants(struct situation *at)
{
    FOR_EACH (struct vm, vm, at->snapshot->vms) {
        if (!snapshot_vm_claims(at->snapshot, vm, at->want->address)) {
            continue;
        }
        if (!at->vm || claim_weight(at, vm) > claim_weight(at, at->vm)) {
            at->rival = at->vm;
            at->vm = vm;
        } else {
            at->rival = vm;
        }
    }
}

struct situation
situation_of(const struct snapshot *snapshot, struct trigger trigger, struct want *want)
{
    const struct host_device *listed = host_find_device(snapshot->host, want->address);
    struct situation at = {
        .snapshot = snapshot,
        .trigger = trigger,
        .want = want,
        .booked_id = listed ? listed->vm_id : -1,
        .domain = facts_domain_with(snapshot->facts, want->address),
        .grant = facts_grant(snapshot->facts, want->address),
        .assignee = tenants_find_assignee(snapshot->tenants, snapshot->host->id, want->address),
    };

    find_claimants(&at);
    return at;
}

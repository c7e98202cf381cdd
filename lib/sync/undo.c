#include "sync/undo.h"

#include "one/raft.h"
#include "sync/converge.h"
#include "util/each.h"

void
undo_note_earlier_rounds(const struct target *target)
{
    const struct facts *facts = target->snapshot->facts;
    const struct vm *vm = snapshot_vm(target->snapshot, target->trigger.vm_id);
    bool was_served = false;

    if (target->trigger.event != EVENT_START || !vm || facts->domains_unknown) {
        return;
    }

    bool boots = vm_phase(vm) == PHASE_BOOTING && !facts_vm_runs(facts, vm->id);

    if (!boots && vm_phase(vm) != PHASE_HOT_PLUG) {
        return;
    }
    FOR_EACH (struct want, want, target->wants) {
        const struct grant *grant = facts_grant(facts, want->address);

        if (want->in_scope && want->kind == DEVICE_NIC && grant && grant->vm_id == vm->id &&
            !facts_domain_with(facts, want->address)) {
            want->attempted = was_served = true;
        }
    }
    /* GPUs have no grants. */
    FOR_EACH (struct want, want, target->wants) {
        if (boots && was_served && want->in_scope && want->kind == DEVICE_GPU &&
            want->intent == INTENT_ATTACH) {
            want->attempted = true;
        }
    }
}

bool
undo_is_needed(const struct target *target)
{
    if (target->trigger.event != EVENT_START || !target->may_write) {
        return false;
    }
    FOR_EACH (struct want, want, target->wants) {
        if (want->attempted) {
            return true;
        }
    }
    return false;
}

void
undo_starts(struct round *round, const GPtrArray *targets)
{
    g_ptr_array_set_size(round->run.targets, 0);
    FOR_EACH (struct target, target, targets) {
        g_ptr_array_add(round->run.targets, target);
        FOR_EACH (struct want, want, target->wants) {
            want->in_scope = want->attempted;
            want->settled = false;
            if (want->attempted) {
                want->intent = INTENT_PARK;
            }
        }
    }
    /* Under the host's lock nobody else can have got these devices, whoever leads by now. */
    round->term = TERM_SOLO;
    /* A device may still be busy with the change that is to be undone. */
    round->run.patience = 0;
    round_set_deadline(round, deadline_in(round_extra_seconds(round)));
    converge_round(round);
}

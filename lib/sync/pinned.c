#include "sync/pinned.h"

#include "one/pinnings.h"
#include "util/each.h"

static bool
lacks_domain(const struct snapshot *snapshot, const struct vm *vm)
{
    return vm->lcm_state == LCM_RUNNING && vm->has_pci && !snapshot->facts->domains_unknown &&
           !facts_vm_runs(snapshot->facts, vm->id);
}

static bool
is_starting(const struct target *target, const struct vm *vm)
{
    return target->trigger.event == EVENT_START && target->trigger.vm_id == vm->id;
}

/* They are read after the VMs, because a pinning is stored before its VM is touched. */
bool
pinned_apply(struct one *one, struct target *target, GError **error)
{
    const struct snapshot *snapshot = target->snapshot;
    g_autoptr(GPtrArray) pinnings = NULL;

    FOR_EACH (struct vm, vm, snapshot->vms) {
        if (!lacks_domain(snapshot, vm) && !is_starting(target, vm)) {
            continue;
        }
        if (!pinnings) {
            pinnings = one_read_pinnings(one, error);
        }
        if (!pinnings) {
            return false;
        }

        const struct pinning *pinning = pinnings_find(pinnings, vm->id);

        if (!pinning) {
            continue;
        }
        vm->feigns_running = pinning->step == PINNING_EXCHANGING && lacks_domain(snapshot, vm);
        if (is_starting(target, vm) && pinning_bars_start(pinning, vm)) {
            target->awaits_devices = true;
        }
    }
    return true;
}

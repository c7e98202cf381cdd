#include "model/desired.h"

#include "model/classify.h"
#include "model/intent.h"
#include "util/each.h"

static void
want_free(void *pointer)
{
    struct want *want = pointer;

    g_free(want->tenant);
    g_clear_error(&want->objection);
    g_free(want);
}

/* Free devices can vanish from the host's PCI list, so that list alone is not enough. */
static GArray *
all_addresses(const struct snapshot *snapshot)
{
    GArray *addresses = pci_set_new();

    FOR_EACH_VALUE (struct host_device, device, snapshot->host->devices) {
        pci_set_add(addresses, device->address);
    }
    FOR_EACH (struct wire, wire, snapshot->host->wires) {
        pci_set_add(addresses, wire->address);
    }
    FOR_EACH (struct vm, vm, snapshot->vms) {
        FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
            if (snapshot_vm_claims(snapshot, vm, device->address)) {
                pci_set_add(addresses, device->address);
            }
        }
    }
    return addresses;
}

/* Whether this run is to look at the device.  One for a VM keeps to that VM's devices, so that
 * another's trouble cannot fail it. */
static bool
is_in_scope(const struct situation *at)
{
    if (at->trigger.event == EVENT_NONE) {
        return true;
    }

    const struct want *want = at->want;
    const struct vm *vm = snapshot_vm(at->snapshot, at->trigger.vm_id);

    if (vm && snapshot_vm_claims(at->snapshot, vm, want->address)) {
        if (at->trigger.event != EVENT_CHANGE && vm_phase(vm) == PHASE_HOT_PLUG) {
            return vm_find_device(vm, want->address)->hot_plug;
        }
        return true;
    }
    if (want->intent != INTENT_PARK) {
        return false;
    }

    /* A VM that has left no longer says which devices were its, so any free one may have been. */
    bool has_left = !vm || vm->host_id != at->snapshot->host->id || vm_phase(vm) == PHASE_UNPLACED;

    if (at->trigger.event == EVENT_CHANGE) {
        /* Nor does a grant say it of a GPU. */
        return !at->vm &&
               (has_left || want->kind == DEVICE_GPU || want->vm_id == at->trigger.vm_id);
    }
    return at->trigger.event == EVENT_STOP && has_left;
}

GPtrArray *
desired_state(const struct snapshot *snapshot, struct trigger trigger,
              const struct settings *settings)
{
    GPtrArray *wants = g_ptr_array_new_with_free_func(want_free);
    g_autoptr(GArray) addresses = all_addresses(snapshot);

    FOR_EACH_VALUE (pci_address_t, address, addresses) {
        struct want *want = g_new(struct want, 1);

        *want = (struct want){.address = *address, .vm_id = -1};

        struct situation at = situation_of(snapshot, trigger, want);

        if (!classify(&at, settings)) {
            want_free(want);
            continue;
        }
        intent_decide(&at);
        want->in_scope = is_in_scope(&at);
        g_ptr_array_add(wants, want);
    }
    return wants;
}

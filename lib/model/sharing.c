#include "model/sharing.h"

#include "model/rails.h"
#include "util/each.h"

#define ONE_TENANT "all functions of a NIC go to one tenant, since they share its firmware"

/* Who has one function. */
struct user {
    bool exists;
    bool is_unreadable;
    const char *tenant; /* NULL if it has none. */
};

static bool
is_granted(const struct situation *at)
{
    return at->grant && at->grant->vm_id >= 0;
}

static bool
is_granted_to(const struct situation *at, int vm_id)
{
    return is_granted(at) && at->grant->vm_id == vm_id;
}

/* Of two VMs that oned has booked on one NIC, the first to pass its gate gets it.  The gate's grant
 * shows which that was.  A port of a plane in maintenance is let in without one, so there any VM
 * that is on its way may have passed. */
static bool
has_yet_to_pass(const struct situation *at)
{
    const struct snapshot *snapshot = at->snapshot;
    const struct vm *vm = at->vm;
    enum vm_phase phase = vm_phase(vm);
    pci_address_t address = at->want->address;

    if (at->domain || is_granted_to(at, vm->id)) {
        return false;
    }
    if (phase == PHASE_BOOTING ||
        (phase == PHASE_HOT_PLUG && vm_find_device(vm, address)->hot_plug)) {
        return !maintenance_find_rail_plane(snapshot->maintenance, snapshot->host->wires,
                                            wiring_find(snapshot->host->wires, address));
    }
    return vm->state == STATE_ACTIVE &&
           (vm->lcm_state == LCM_PROLOG || vm->lcm_state == LCM_PROLOG_UNDEPLOY ||
            (phase == PHASE_OFF && !vm->feigns_running));
}

static struct user
find_user(const struct situation *at)
{
    const struct snapshot *snapshot = at->snapshot;
    const struct vm *vm = at->vm;

    if (at->domain) {
        vm = snapshot_vm(snapshot, at->domain->vm_id);
    } else if (!vm) {
        vm = snapshot_vm(snapshot, at->booked_id);
        return (struct user){vm && vm->unreadable, vm && vm->unreadable, NULL};
    } else if (has_yet_to_pass(at)) {
        return (struct user){0};
    }
    if (!vm) {
        return (struct user){.exists = true};
    }
    if (is_granted_to(at, vm->id) && !grant_is_lost(at->grant)) {
        return (struct user){.exists = true, .tenant = at->grant->tenant};
    }

    g_autoptr(GError) error = NULL;
    const struct tenant *tenant =
        vm->unreadable ? NULL : tenant_of_vm(vm, snapshot->vnets, snapshot->tenants, &error);

    return (struct user){true, vm->unreadable || error_is(error, ERROR_UNKNOWN),
                         tenant ? tenant->name : NULL};
}

static bool
check_sibling(const struct situation *at, const struct tenant *tenant, pci_address_t address,
              GError **error)
{
    struct situation other =
        situation_of(at->snapshot, at->trigger, &(struct want){.address = address});
    struct pci_text name = pci_format(address);

    if (other.assignee && other.assignee != tenant) {
        at->want->cause = CAUSE_ASSIGNED;
        return fail(error, ERROR_FAILED,
                    "function %s of its NIC is assigned to another tenant, and " ONE_TENANT
                    "; use another NIC or host",
                    name.text);
    }
    /* That function has a want of its own in this run, or else is the running VM's already. */
    if (other.vm == at->vm) {
        return true;
    }

    struct user user = find_user(&other);

    if (user.is_unreadable) {
        at->want->cause = CAUSE_HOST;
        return fail(
            error, ERROR_UNKNOWN,
            "cannot tell which tenant has function %s of its NIC; an operator runs 'onefabric verify'",
            name.text);
    }
    if (user.exists && g_strcmp0(user.tenant, tenant->name) != 0) {
        at->want->cause = CAUSE_TAKEN;
        return fail(error, ERROR_FAILED,
                    "another tenant has function %s of its NIC, and " ONE_TENANT
                    "; undeploy one of the two VMs, so that it is placed anew",
                    name.text);
    }
    if (is_granted(&other) && !g_str_equal(other.grant->tenant, tenant->name) &&
        !(user.exists && grant_is_lost(other.grant)) &&
        wiring_find(at->snapshot->host->wires, address)) {
        at->want->cause = CAUSE_FABRIC;
        return fail(
            error, ERROR_FAILED,
            "the port of function %s of its NIC may still be in another tenant's network; an operator runs 'onefabric sync'",
            name.text);
    }
    return true;
}

bool
sharing_check(const struct situation *at, const struct tenant *tenant, GError **error)
{
    g_autoptr(GArray) siblings = wiring_siblings(at->snapshot->host->wires, at->want->address);

    FOR_EACH_VALUE (pci_address_t, address, siblings) {
        if (!check_sibling(at, tenant, *address, error)) {
            return false;
        }
    }
    return true;
}

/* The name of the tenant that has it or is assigned it; "" for a user without one; else NULL. */
static const char *
find_tenant(const struct snapshot *snapshot, pci_address_t address)
{
    struct situation at = situation_of(snapshot, (struct trigger){EVENT_NONE, -1},
                                       &(struct want){.address = address});
    struct user user = find_user(&at);

    if (user.exists && !user.is_unreadable) {
        return user.tenant ? user.tenant : "";
    }
    return at.assignee ? at.assignee->name : NULL;
}

bool
sharing_is_shared(const struct snapshot *snapshot, pci_address_t address)
{
    g_autoptr(GArray) siblings = wiring_siblings(snapshot->host->wires, address);
    const char *own = find_tenant(snapshot, address);

    if (!own) {
        return false;
    }
    FOR_EACH_VALUE (pci_address_t, sibling, siblings) {
        const char *other = find_tenant(snapshot, *sibling);

        if (other && !g_str_equal(other, own)) {
            return true;
        }
    }
    return false;
}

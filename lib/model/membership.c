#include "model/membership.h"

#include "util/each.h"

static bool
has_port(const struct snapshot *snapshot, const struct vm *vm, const struct wire *wire)
{
    const struct domain *domain = facts_domain_with(snapshot->facts, wire->address);

    return snapshot_vm_claims(snapshot, vm, wire->address) || (domain && domain->vm_id == vm->id);
}

/* NULL if the port was not granted to this VM. */
static const struct grant *
own_grant(const struct snapshot *snapshot, const struct vm *vm, const struct wire *wire)
{
    const struct grant *grant = facts_grant(snapshot->facts, wire->address);

    return grant && grant->vm_id == vm->id ? grant : NULL;
}

static bool
is_parked(const struct snapshot *snapshot, const struct wire *wire)
{
    const struct grant *grant = facts_grant(snapshot->facts, wire->address);

    return grant && grant->vm_id < 0;
}

static bool
is_in_other_network(const struct snapshot *snapshot, const struct vm *vm, pci_address_t address,
                    const char *tenant)
{
    FOR_EACH (struct wire, wire, snapshot->host->wires) {
        const struct grant *grant = own_grant(snapshot, vm, wire);

        if (wire->address != address && grant && !grant_is_lost(grant) &&
            has_port(snapshot, vm, wire) && !g_str_equal(grant->tenant, tenant)) {
            return true;
        }
    }
    return false;
}

static bool
fail_unrecorded(const struct wire *wire, GError **error)
{
    return fail(
        error, ERROR_UNKNOWN,
        "the tenant of the VM's port %s is not on record; an operator runs 'onefabric sync' first",
        pci_format(wire->address).text);
}

/* A sync of the whole VM settles ports that have no grant together.  A hot attach sees only one. */
static bool
check_on_record(const struct snapshot *snapshot, const struct vm *vm, pci_address_t address,
                GError **error)
{
    FOR_EACH (struct wire, wire, snapshot->host->wires) {
        const struct grant *grant = own_grant(snapshot, vm, wire);
        bool unrecorded = !grant && !is_parked(snapshot, wire) && vm_phase(vm) == PHASE_HOT_PLUG;

        if (wire->address != address && has_port(snapshot, vm, wire) &&
            (unrecorded || grant_is_lost(grant))) {
            return fail_unrecorded(wire, error);
        }
    }
    return true;
}

bool
membership_check_join(const struct snapshot *snapshot, const struct vm *vm, pci_address_t address,
                      const struct tenant *tenant, GError **error)
{
    enum vm_phase phase = vm_phase(vm);

    /* A boot decides all of its ports anew. */
    if (phase != PHASE_RUNNING && phase != PHASE_HOT_PLUG &&
        !facts_vm_runs(snapshot->facts, vm->id)) {
        return true;
    }
    if (is_in_other_network(snapshot, vm, address, tenant->name)) {
        return fail(
            error, ERROR_FAILED,
            "a VM has one tenant, and this one is still in the tenant that it started in; power it off and resume it");
    }
    return check_on_record(snapshot, vm, address, error);
}

bool
membership_check_stay(const struct snapshot *snapshot, const struct vm *vm,
                      const struct grant *grant, const struct tenant *entitled, GError **error)
{
    const struct tenant *granted = tenants_find_name(snapshot->tenants, grant->tenant);

    if ((!entitled || granted != entitled) &&
        is_in_other_network(snapshot, vm, grant->address, grant->tenant)) {
        return fail(
            error, ERROR_FAILED,
            "a VM has one tenant, and this one has ports in two; power it off and resume it");
    }
    return !granted || tenant_check_vnets(granted, vm, snapshot->vnets, snapshot->tenants, error);
}

bool
membership_check_nics(const struct snapshot *snapshot, const struct vm *vm, GError **error)
{
    FOR_EACH (struct wire, wire, snapshot->host->wires) {
        if (!has_port(snapshot, vm, wire) || is_parked(snapshot, wire)) {
            continue;
        }

        const struct grant *grant = own_grant(snapshot, vm, wire);
        const struct tenant *tenant =
            grant ? tenants_find_name(snapshot->tenants, grant->tenant) : NULL;
        const struct vm_device *device = vm_find_device(vm, wire->address);

        if (!tenant) {
            tenant = tenant_of_vm(vm, NULL, snapshot->tenants, NULL);
        }
        /* The port may still be in the network of an earlier owner. */
        if (!(device && device->hot_plug) && (!grant || grant_is_lost(grant))) {
            return fail_unrecorded(wire, error);
        }
        if (!tenant_check_vnets(tenant, vm, snapshot->vnets, snapshot->tenants, error)) {
            return false;
        }
    }
    return tenant_check_vnets(NULL, vm, snapshot->vnets, snapshot->tenants, error);
}

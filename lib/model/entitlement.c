#include "model/entitlement.h"

#include "model/network.h"
#include "model/uncleaned.h"
#include "util/each.h"

bool
entitlement_check_sole_holder(const struct situation *at, GError **error)
{
    if (at->rival) {
        at->want->cause = CAUSE_TAKEN;
        return fail(error, ERROR_FAILED, "VM %d has it too; detach it from one of the two",
                    at->rival->id);
    }
    if (at->booked_id != at->vm->id) {
        at->want->cause = CAUSE_STATE;
        return fail(
            error, ERROR_FAILED,
            "the host's PCI list does not book it for this VM; detach it and attach it again");
    }
    if (at->domain && !runs_with_device(at, at->vm->id)) {
        at->want->cause = CAUSE_TAKEN;
        return fail(error, ERROR_FAILED,
                    "the libvirt domain %s still has it; destroy that domain first",
                    at->domain->name);
    }
    if (at->snapshot->facts->domains_unknown && is_starting(at)) {
        at->want->cause = CAUSE_HOST;
        return fail(error, ERROR_UNKNOWN, "cannot tell whether another domain has it: %s",
                    at->snapshot->facts->domains_unknown);
    }
    return true;
}

bool
entitlement_check_assignment(const struct situation *at, const struct tenant *tenant,
                             GError **error)
{
    if (!at->assignee || at->assignee == tenant) {
        return true;
    }
    if (!tenant && tenant_owns(at->assignee, at->vm)) {
        return true;
    }
    at->want->cause = CAUSE_ASSIGNED;
    return fail(error, ERROR_FAILED,
                "it is assigned to another tenant; use another device or host");
}

static bool
check_has_network(const struct tenant *tenant, struct want *want, GError **error)
{
    const struct wire *wire = want->wire;
    const struct port_role *role = wire_role(wire);
    int number = tenant_number_on(tenant, wire);

    if (number == NUMBER_PENDING) {
        want->cause = CAUSE_FABRIC;
        return fail(
            error, ERROR_FAILED,
            "tenant %s has no %s yet; an operator runs 'onefabric sync' once the fabric answers",
            tenant->name, role->network->numbers[0].label);
    }
    if (!number) {
        want->cause = CAUSE_NETWORK;
        return fail(
            error, ERROR_FAILED,
            "tenant %s has no network for %s ports; an operator adds one with 'onefabric tenant update'",
            tenant->name, role->name);
    }
    return true;
}

/* It bars only a start.  What a suspension does to a running VM is decided with its network. */
static bool
check_active(const struct situation *at, const struct tenant *tenant, GError **error)
{
    if (tenant && tenant->state != TENANT_ACTIVE && is_starting(at)) {
        at->want->cause = CAUSE_SUSPENDED;
        return fail(error, ERROR_FAILED, "tenant %s is %s; ask an operator", tenant->name,
                    tenant_state_names[tenant->state]);
    }
    return true;
}

const struct tenant *
entitlement_of_nic(const struct situation *at, GError **error)
{
    const struct tenant *tenant =
        tenant_of_vm(at->vm, at->snapshot->vnets, at->snapshot->tenants, error);

    if (!tenant || !entitlement_check_assignment(at, tenant, error) ||
        !check_has_network(tenant, at->want, error) || !check_active(at, tenant, error)) {
        return NULL;
    }
    return tenant;
}

bool
entitlement_check_gpu(const struct situation *at, GError **error)
{
    const struct snapshot *snapshot = at->snapshot;
    const struct tenant *selected = tenant_of_vm(at->vm, snapshot->vnets, snapshot->tenants, NULL);

    if (!entitlement_check_assignment(at, selected, error) || !check_active(at, selected, error)) {
        return false;
    }
    if (selected || !is_starting(at)) {
        return true;
    }
    /* A GPU needs no tenant.  Where none is selected, it could be for any of the owner's. */
    FOR_EACH (struct tenant, tenant, snapshot->tenants) {
        if (tenant->state == TENANT_SUSPENDED && tenant_owns(tenant, at->vm)) {
            return check_active(at, tenant, error);
        }
    }
    return tenant_check_vnets(NULL, at->vm, snapshot->vnets, snapshot->tenants, error);
}

bool
entitlement_check_cleaned(const struct situation *at, const struct tenant *tenant, GError **error)
{
    const struct cleaning *cleaning = at->snapshot->facts->cleaning;
    const struct uncleaned *record = uncleaned_find(cleaning->devices, at->want->address);

    if (cleaning->problem && vm_phase(at->vm) != PHASE_RUNNING) {
        at->want->cause = CAUSE_HOST;
        return fail(error, ERROR_UNKNOWN, "cannot tell whether it has been cleaned: %s",
                    cleaning->problem);
    }
    if (uncleaned_bars(record, tenant, at->vm)) {
        at->want->cause = CAUSE_CLEANING;
        return fail(error, ERROR_FAILED, "%s", uncleaned_why_barred(record));
    }
    return true;
}

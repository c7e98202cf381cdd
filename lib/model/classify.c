#include "model/classify.h"

#include "model/catalog.h"
#include "model/entitlement.h"
#include "util/each.h"

static struct pci_id
device_id(const struct situation *at)
{
    const struct host_device *listed = host_find_device(at->snapshot->host, at->want->address);

    if (listed) {
        return listed->id;
    }
    if (at->vm) {
        return vm_find_device(at->vm, at->want->address)->id;
    }
    return (struct pci_id){0};
}

static bool
is_on_wired_card(const struct host *host, pci_address_t address, struct pci_id id)
{
    FOR_EACH (struct wire, wire, host->wires) {
        const struct host_device *wired = host_find_device(host, wire->address);

        if (role_is_gpu(wire_role(wire))) {
            continue;
        }
        if (pci_same_slot(wire->address, address)) {
            return true;
        }
        /* Virtual functions spill over into the next slots of their card's bus.  Bus 0 is no one
         * card's. */
        if (pci_same_bus(wire->address, address) && !pci_is_on_root_bus(address) && wired &&
            wired->id.vendor == id.vendor) {
            return true;
        }
    }
    return false;
}

static void
forbid(const struct situation *at, enum refusal_cause cause, const char *reason)
{
    at->want->cause = cause;
    error_set(&at->want->objection, ERROR_FAILED, "%s", reason);
}

/* A row of the wrong kind would keep a device from the plane that has to isolate it. */
static const char *
find_row_problem(const struct wire *wire, struct pci_id id, struct device_claim claim)
{
    const struct port_role *role = wire_role(wire);

    if (wire->problem) {
        return wire->problem;
    }
    if (role_is_gpu(role) && id.vendor && (!pci_is_gpu(id) || claim.kind == CLAIM_GPU)) {
        return "its row is for a GPU in a rack's NVLink domain, which it is not";
    }
    if (pci_is_gpu(id) && claim.kind == CLAIM_NEEDS_WIRING && claim.plane != role->plane) {
        return "it is a GPU, and its row is a NIC's";
    }
    return NULL;
}

static void
classify_wired(const struct situation *at, const struct wire *wire, const char *problem)
{
    if (problem) {
        at->want->cause = CAUSE_SETUP;
        error_set(&at->want->objection, ERROR_FAILED,
                  "%s; correct it with 'onefabric wiring import'", problem);
    } else if (wire_role(wire)->is_trunk && at->vm) {
        forbid(at, CAUSE_RESERVED,
               "it is the host's trunk, which carries all tenants' VLANs; detach it");
    } else {
        at->want->kind = DEVICE_NIC;
        at->want->wire = wire;
        at->want->plane = wire_role(wire)->plane;
    }
}

/* No plane attaches or parks this device, so it matters only if its VM must not have it. */
static bool
is_forbidden_to_vm(const struct situation *at, const struct settings *settings, struct pci_id id,
                   struct device_claim claim)
{
    if (!entitlement_check_assignment(at, NULL, &at->want->objection)) {
        return true;
    }
    if (claim.kind == CLAIM_NEEDS_WIRING) {
        forbid(at, CAUSE_SETUP, claim.reason);
        return true;
    }
    if (pci_is_gpu(id)) {
        return is_starting(at) && !entitlement_check_gpu(at, &at->want->objection);
    }
    if (pci_id_listed(id, settings->fabric_nics) ||
        is_on_wired_card(at->snapshot->host, at->want->address, id)) {
        forbid(
            at, CAUSE_SETUP,
            "it is a fabric NIC without wiring; add its row with 'onefabric wiring import', or approve it with 'onefabric wiring approve'");
        return true;
    }
    return false;
}

bool
classify(const struct situation *at, const struct settings *settings)
{
    const struct snapshot *snapshot = at->snapshot;
    struct want *want = at->want;
    const struct wire *wire = wiring_find(snapshot->host->wires, want->address);
    struct pci_id id = device_id(at);
    struct device_claim claim =
        catalog_claim(settings, snapshot->host, snapshot->facts, want->address, id);

    want->kind = DEVICE_FORBIDDEN;
    /* This comes before the wiring, so that no row can make a NIC of such a device. */
    if (claim.kind == CLAIM_RESERVED) {
        forbid(at, CAUSE_RESERVED, claim.reason);
        return at->vm && at->vm->uid != ONEADMIN_UID;
    }
    if (wire) {
        classify_wired(at, wire, find_row_problem(wire, id, claim));
        return true;
    }
    if (claim.kind == CLAIM_GPU) {
        want->kind = DEVICE_GPU;
        want->plane = claim.plane;
        return true;
    }
    return at->vm && is_forbidden_to_vm(at, settings, id, claim);
}

#include "model/desired.h"

#include "model/catalog.h"
#include "model/membership.h"
#include "util/each.h"

/* One device, and everyone who lays claim to it. */
struct situation {
    const struct snapshot *snapshot;
    struct trigger trigger;
    struct want *want;
    int booked_id;               /* The VM that the host's PCI entry names, or -1. */
    const struct domain *domain; /* The live domain that has the device, if any. */
    const struct grant *grant;
    const struct vm *vm;    /* The claimant that counts, if any. */
    const struct vm *rival; /* Another claimant, if any. */
    const struct tenant *assignee;
};

static void
want_free(void *pointer)
{
    struct want *want = pointer;

    g_free(want->tenant);
    g_clear_error(&want->objection);
    g_free(want);
}

static bool
is_event(const struct situation *at, enum event event, int vm_id)
{
    return at->trigger.event == event && at->trigger.vm_id == vm_id;
}

static bool
runs_with_device(const struct situation *at, int vm_id)
{
    return at->domain && at->domain->vm_id == vm_id;
}

/* A newcomer counts first, so that it is refused; then whoever would be hurt by a change. */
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

static void
park(const struct situation *at)
{
    at->want->intent = INTENT_PARK;
    if (at->grant && at->grant->vm_id >= 0) {
        at->want->tenant = grant_is_lost(at->grant) ? NULL : g_strdup(at->grant->tenant);
        at->want->vm_id = at->want->vm_id < 0 ? at->grant->vm_id : at->want->vm_id;
    }
}

/* Whether a VM that has no readable claim here may nevertheless be using the device. */
static bool
may_be_using(const struct situation *at, int vm_id)
{
    const struct vm *vm = snapshot_vm(at->snapshot, vm_id);

    if (!vm || (!vm->unreadable && vm_phase(vm) != PHASE_MOVING) ||
        (is_event(at, EVENT_STOP, vm_id) && !runs_with_device(at, vm_id))) {
        return false;
    }
    at->want->vm_id = vm_id;
    if (vm->unreadable && !at->want->objection) {
        error_set(&at->want->objection, ERROR_UNKNOWN, "oned cannot describe VM %d: %s", vm_id,
                  vm->unreadable);
    }
    return true;
}

static void
decide_unclaimed(const struct situation *at)
{
    if (!may_be_using(at, at->booked_id) && !(at->domain && may_be_using(at, at->domain->vm_id))) {
        park(at);
    }
}

static bool
check_sole_holder(const struct situation *at, GError **error)
{
    if (at->rival) {
        return fail(error, ERROR_FAILED, "VM %d has it too; detach it from one of the two",
                    at->rival->id);
    }
    if (at->booked_id != at->vm->id) {
        return fail(
            error, ERROR_FAILED,
            "the host's PCI list does not book it for this VM; detach it and attach it again");
    }
    if (at->domain && !runs_with_device(at, at->vm->id)) {
        return fail(error, ERROR_FAILED,
                    "the libvirt domain %s still has it; destroy that domain first",
                    at->domain->name);
    }
    if (at->snapshot->facts->domains_unknown && is_event(at, EVENT_START, at->vm->id)) {
        return fail(error, ERROR_UNKNOWN, "cannot tell whether another domain has it: %s",
                    at->snapshot->facts->domains_unknown);
    }
    return true;
}

static void
attach(const struct situation *at, const char *tenant, int vni)
{
    at->want->intent = INTENT_ATTACH;
    at->want->tenant = g_strdup(tenant);
    at->want->vni = vni;
    at->want->network = tenants_find_name(at->snapshot->tenants, tenant);
}

static bool
check_plane(const struct tenant *tenant, const struct wire *wire, GError **error)
{
    int number = tenant_number_on(tenant, wire);

    if (number == PKEY_PENDING) {
        return fail(
            error, ERROR_FAILED,
            "tenant %s has no PKey yet; an operator runs 'onefabric sync' once the fabric answers",
            tenant->name);
    }
    return number ||
           fail(
               error, ERROR_FAILED,
               "tenant %s has no network for %s ports; an operator adds one with 'onefabric tenant update'",
               tenant->name, wire_role(wire)->name);
}

/* The owner reads this, so it does not say whose the device is. */
static bool
check_assignment(const struct situation *at, const struct tenant *tenant, GError **error)
{
    return !at->assignee || (tenant ? tenant == at->assignee : tenant_owns(at->assignee, at->vm)) ||
           fail(error, ERROR_FAILED,
                "it is assigned to another tenant; use another device or host");
}

static bool
check_active(const struct situation *at, const struct tenant *tenant, GError **error)
{
    return !tenant || tenant->state == TENANT_ACTIVE || !is_event(at, EVENT_START, at->vm->id) ||
           fail(error, ERROR_FAILED, "tenant %s is %s; ask an operator", tenant->name,
                tenant_state_names[tenant->state]);
}

static const struct tenant *
entitled_tenant(const struct situation *at, GError **error)
{
    const struct tenant *tenant =
        tenant_of_vm(at->vm, at->snapshot->vnets, at->snapshot->tenants, error);

    return tenant && check_assignment(at, tenant, error) &&
                   check_plane(tenant, at->want->wire, error) && check_active(at, tenant, error)
               ? tenant
               : NULL;
}

static void
keep_grant(const struct situation *at, const struct tenant *tenant, const GError *cause)
{
    struct want *want = at->want;
    bool by_vni = wire_role(want->wire)->joins_by_selector;

    attach(at, at->grant->tenant, by_vni || !tenant ? at->grant->vni : tenant->vni);
    if (error_is(cause, ERROR_UNKNOWN)) {
        want->objection = g_error_copy(cause);
    } else if (!tenant || (by_vni ? tenant->vni != want->vni : tenant != want->network)) {
        g_autofree char *kept =
            by_vni ? g_strdup_printf("VNI %d", want->vni) : g_strdup("its network");

        error_set(
            &want->objection, ERROR_FAILED,
            "its owner, NICs or vNet changed since it started; it keeps %s until it is powered off",
            kept);
    }
    want->hold = want->objection ? HOLD_UNGRANTED : HOLD_NONE;
    want->intent = by_vni || want->network ? INTENT_ATTACH : INTENT_LEAVE;
}

/* The port is judged against the owner's tenant but not moved, since the owner may have changed. */
static void
keep_lost_grant(const struct situation *at, const struct tenant *tenant, const GError *cause)
{
    if (tenant) {
        attach(at, tenant->name, tenant->vni);
        at->want->hold = HOLD_UNGRANTED;
    } else {
        at->want->objection = g_error_copy(cause);
    }
}

static void
decide_granted(const struct situation *at, const struct tenant *tenant, const GError *cause)
{
    if (grant_is_lost(at->grant)) {
        keep_lost_grant(at, tenant, cause);
    } else if (membership_check_stay(at->snapshot, at->vm, at->grant, tenant,
                                     &at->want->objection)) {
        keep_grant(at, tenant, cause);
    } else {
        park(at);
    }
}

static void
decide_tenant(const struct situation *at)
{
    struct want *want = at->want;
    bool runs = vm_phase(at->vm) == PHASE_RUNNING || runs_with_device(at, at->vm->id);
    g_autoptr(GError) cause = NULL;
    const struct tenant *tenant = entitled_tenant(at, &cause);

    if (runs && at->grant && at->grant->vm_id == at->vm->id) {
        decide_granted(at, tenant, cause);
    } else if (tenant &&
               membership_check_join(at->snapshot, at->vm, want->address, tenant, &cause)) {
        attach(at, tenant->name, tenant->vni);
        want->new_holder = !at->grant || at->grant->vm_id != at->vm->id;
    } else {
        /* With a grant to someone else, or with its other ports in another tenant, the VM got in
         * past every hook.  Else it may have been running since before we were installed. */
        if (runs && (at->grant || tenant) && error_is(cause, ERROR_FAILED)) {
            want->intent = INTENT_PARK;
        }
        want->objection = g_steal_pointer(&cause);
    }
    /* A lost grant leaves open whose network the port is in, so there the device decides. */
    if (want->network && want->network->state == TENANT_SUSPENDED && !grant_is_lost(at->grant)) {
        want->intent = INTENT_PARK;
        want->hold = HOLD_NONE;
        want->new_holder = false;
    }
}

/* A GPU needs no tenant.  Where none is selected, it could be for any of the owner's. */
static bool
check_gpu_holder(const struct situation *at, GError **error)
{
    const struct snapshot *snapshot = at->snapshot;
    const struct tenant *selected = tenant_of_vm(at->vm, snapshot->vnets, snapshot->tenants, NULL);

    if (!check_assignment(at, selected, error) || !check_active(at, selected, error)) {
        return false;
    }
    if (selected || !is_event(at, EVENT_START, at->vm->id)) {
        return true;
    }
    FOR_EACH (struct tenant, tenant, snapshot->tenants) {
        if (tenant->state == TENANT_SUSPENDED && tenant_owns(tenant, at->vm)) {
            return check_active(at, tenant, error);
        }
    }
    return tenant_check_vnets(NULL, at->vm, snapshot->vnets, snapshot->tenants, error);
}

static void
decide_attach(const struct situation *at)
{
    if (at->want->objection || !check_sole_holder(at, &at->want->objection)) {
        return;
    }
    if (at->want->kind == DEVICE_NIC) {
        decide_tenant(at);
    } else if (check_gpu_holder(at, &at->want->objection)) {
        attach(at, NULL, 0);
    }
}

/* A bare-metal port or a trunk follows its assignment, with no VM behind it. */
static void
decide_standing(const struct situation *at)
{
    const struct tenant *tenant = at->assignee;
    struct want *want = at->want;

    if (tenant && tenant_is_served(tenant) && check_plane(tenant, want->wire, NULL)) {
        attach(at, tenant->name, tenant->vni);
    } else if (!tenant && !at->snapshot->host->bare_metal) {
        attach(at, NULL, 0);
    } else if (at->snapshot->tenants->len) {
        /* No tenant at all may be a fault in what oned says, and is no reason to cut a server. */
        want->intent = INTENT_PARK;
        want->tenant = tenant ? g_strdup(tenant->name) : NULL;
        want->network = tenant;
    }
}

static void
decide_claimed(const struct situation *at)
{
    int id = at->vm->id;
    bool stopped = is_event(at, EVENT_STOP, id) && !runs_with_device(at, id);
    /* A stop that outlived its hook says nothing of the boot or the attach that came after it. */
    bool overtaken = ints_have(at->snapshot->facts->starts, id);
    bool plugged = vm_find_device(at->vm, at->want->address)->hot_plug;
    enum vm_phase phase = vm_phase(at->vm);

    at->want->vm_id = id;
    if (phase == PHASE_HOT_PLUG) {
        if (plugged && is_event(at, EVENT_STOP, id) && !overtaken) {
            park(at);
        } else if (is_event(at, EVENT_START, id) || is_event(at, EVENT_STARTED, id)) {
            decide_attach(at);
        }
    } else if (phase == PHASE_RUNNING || (phase == PHASE_BOOTING && (!stopped || overtaken))) {
        decide_attach(at);
    } else if (is_event(at, EVENT_START, id)) {
        g_clear_error(&at->want->objection);
        error_set(&at->want->objection, ERROR_FAILED,
                  "oned says that the VM is not starting (state %d, LCM state %d); start it again",
                  at->vm->state, at->vm->lcm_state);
    } else if (phase == PHASE_OFF ? !runs_with_device(at, id) : stopped && phase != PHASE_BUSY) {
        decide_unclaimed(at);
    }
}

/* Access still goes with its VM, and parking shuts a port; but nothing is opened or repaired. */
static void
stand_back(const struct situation *at, const struct maintenance *maintenance)
{
    struct want *want = at->want;

    if (want->intent == INTENT_ATTACH && is_event(at, EVENT_START, want->vm_id)) {
        g_clear_error(&want->objection);
        error_set(&want->objection, ERROR_FAILED,
                  "its %s is in maintenance; start the VM after 'onefabric maintenance end'",
                  maintenance->host_id >= 0 ? "host" : "leaf port");
        want->intent = INTENT_LEAVE;
    } else if (want->new_holder && at->grant && is_event(at, EVENT_CHANGE, want->vm_id)) {
        want->intent = INTENT_PARK;
    } else if (want->intent == INTENT_ATTACH || at->trigger.event == EVENT_NONE ||
               (want->kind == DEVICE_NIC && want->vm_id != at->trigger.vm_id)) {
        want->hold = HOLD_MAINTENANCE;
    }
    want->new_holder = false;
}

/* Whose the holder is, for a device that is not being attached to a network. */
static const char *
holder_tenant(const struct situation *at)
{
    const struct snapshot *snapshot = at->snapshot;
    const struct grant *grant = at->grant;

    if (at->want->kind == DEVICE_NIC && at->want->intent != INTENT_LEAVE) {
        return NULL;
    }
    if (grant && grant->vm_id >= 0 && grant->vm_id == at->want->vm_id && !grant_is_lost(grant)) {
        return grant->tenant;
    }

    const struct vm *vm = snapshot_vm(snapshot, at->want->vm_id);
    const struct tenant *tenant =
        vm && !vm->unreadable ? tenant_of_vm(vm, snapshot->vnets, snapshot->tenants, NULL) : NULL;

    return tenant ? tenant->name : NULL;
}

static void
decide(const struct situation *at)
{
    const struct snapshot *snapshot = at->snapshot;

    if (at->want->wire && (snapshot->host->bare_metal || wire_role(at->want->wire)->is_trunk)) {
        decide_standing(at);
    } else if (at->vm) {
        decide_claimed(at);
    } else {
        decide_unclaimed(at);
    }
    if (!at->want->tenant) {
        at->want->tenant = g_strdup(holder_tenant(at));
    }
    FOR_EACH (struct maintenance, maintenance, snapshot->maintenance) {
        if (maintenance_covers(maintenance, snapshot->host->id, at->want->wire)) {
            stand_back(at, maintenance);
            break;
        }
    }
}

static bool
is_in_scope(const struct situation *at)
{
    const struct vm *vm = snapshot_vm(at->snapshot, at->trigger.vm_id);
    bool claimed = vm && snapshot_vm_claims(at->snapshot, vm, at->want->address);
    bool holds_some = vm && vm->host_id == at->snapshot->host->id && vm_phase(vm) != PHASE_UNPLACED;

    if (at->trigger.event == EVENT_NONE) {
        return true;
    }
    if (at->trigger.event == EVENT_CHANGE) {
        return claimed || (!at->vm && at->want->intent == INTENT_PARK &&
                           (at->want->kind == DEVICE_GPU || !holds_some ||
                            at->want->vm_id == at->trigger.vm_id));
    }
    if (claimed) {
        return vm_phase(vm) != PHASE_HOT_PLUG || vm_find_device(vm, at->want->address)->hot_plug;
    }
    /* A VM that has left no longer says which devices were its. */
    return at->trigger.event == EVENT_STOP && !holds_some && at->want->intent == INTENT_PARK;
}

static struct pci_id
device_id(const struct situation *at)
{
    const struct host_device *listed = host_find_device(at->snapshot->host, at->want->address);

    if (listed) {
        return listed->id;
    }
    return at->vm ? vm_find_device(at->vm, at->want->address)->id : (struct pci_id){0};
}

/* Virtual functions spill over into the next slots of their card's bus.  Bus 0 is no one card's. */
static bool
is_on_wired_card(const struct host *host, pci_address_t address, struct pci_id id)
{
    FOR_EACH (struct wire, wire, host->wires) {
        const struct host_device *wired = host_find_device(host, wire->address);

        if (pci_same_slot(wire->address, address) ||
            (pci_same_bus(wire->address, address) && !pci_same_bus(address, 0) && wired &&
             wired->id.vendor == id.vendor)) {
            return true;
        }
    }
    return false;
}

/* Returns false for a device that is none of our business. */
static bool
classify(const struct situation *at, const struct settings *settings)
{
    const struct snapshot *snapshot = at->snapshot;
    struct want *want = at->want;
    const struct wire *wire = wiring_find(snapshot->host->wires, want->address);
    struct pci_id id = device_id(at);

    struct device_claim claim =
        catalog_claim(settings, snapshot->host, snapshot->facts, want->address, id);

    want->kind = DEVICE_FORBIDDEN;
    if (claim.kind == CLAIM_RESERVED) {
        error_set(&want->objection, ERROR_FAILED, "%s", claim.reason);
        return at->vm && at->vm->uid != ONEADMIN_UID;
    }
    if (wire && wire->problem) {
        error_set(&want->objection, ERROR_FAILED, "%s; correct it with 'onefabric wiring import'",
                  wire->problem);
        return true;
    }
    if (wire && wire_role(wire)->is_trunk && at->vm) {
        error_set(&want->objection, ERROR_FAILED,
                  "it is the host's trunk, which carries all tenants' VLANs; detach it");
        return true;
    }
    if (wire) {
        want->kind = DEVICE_NIC;
        want->wire = wire;
        want->plane = wire_role(wire)->plane;
        return true;
    }
    if (claim.kind == CLAIM_GPU) {
        want->plane = claim.plane;
        want->kind = DEVICE_GPU;
        return true;
    }
    if (at->vm && !check_assignment(at, NULL, &want->objection)) {
        return true;
    }
    if (pci_is_gpu(id)) {
        return at->vm && is_event(at, EVENT_START, at->vm->id) &&
               !check_gpu_holder(at, &want->objection);
    }
    if (claim.kind == CLAIM_NEEDS_WIRING) {
        error_set(&want->objection, ERROR_FAILED, "%s", claim.reason);
        return at->vm != NULL;
    }
    if (pci_is_infiniband(id) && snapshot->on_infiniband) {
        error_set(
            &want->objection, ERROR_FAILED,
            "it is an InfiniBand function without wiring; SR-IOV functions cannot be isolated, and 'onefabric wiring discover' records a whole port");
        return at->vm != NULL;
    }
    error_set(
        &want->objection, ERROR_FAILED,
        "it is a fabric NIC without wiring; add its row with 'onefabric wiring import', or approve it with 'onefabric wiring approve'");
    return at->vm && (pci_id_listed(id, settings->fabric_nics) ||
                      is_on_wired_card(snapshot->host, want->address, id));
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

GPtrArray *
desired_compute(const struct snapshot *snapshot, struct trigger trigger, const char *fabric_nics)
{
    return desired_state(snapshot, trigger, &(struct settings){.fabric_nics = (char *)fabric_nics});
}

GPtrArray *
desired_state(const struct snapshot *snapshot, struct trigger trigger,
              const struct settings *settings)
{
    GPtrArray *wants = g_ptr_array_new_with_free_func(want_free);
    g_autoptr(GArray) addresses = all_addresses(snapshot);

    FOR_EACH_VALUE (pci_address_t, address, addresses) {
        const struct host_device *listed = host_find_device(snapshot->host, *address);
        struct want *want = g_new0(struct want, 1);
        struct situation at = {
            .snapshot = snapshot,
            .trigger = trigger,
            .want = want,
            .booked_id = listed ? listed->vm_id : -1,
            .domain = facts_domain_with(snapshot->facts, *address),
            .grant = facts_grant(snapshot->facts, *address),
            .assignee = tenants_find_assignee(snapshot->tenants, snapshot->host->id, *address),
        };

        want->address = *address;
        want->vm_id = -1;
        find_claimants(&at);
        if (!classify(&at, settings)) {
            want_free(want);
            continue;
        }
        decide(&at);
        want->in_scope = is_in_scope(&at);
        g_ptr_array_add(wants, want);
    }
    return wants;
}

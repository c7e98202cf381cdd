#include "model/intent.h"

#include "model/entitlement.h"
#include "model/membership.h"
#include "model/network.h"
#include "model/sharing.h"
#include "util/each.h"

/* 'tenant' is a name, since a running VM can outlast its tenant's document; or NULL. */
static void
attach(const struct situation *at, const char *tenant, int selector)
{
    at->want->intent = INTENT_ATTACH;
    at->want->tenant = g_strdup(tenant);
    at->want->selector = selector;
    at->want->network = tenants_find_name(at->snapshot->tenants, tenant);
}

static void
attach_to(const struct situation *at, const struct tenant *tenant)
{
    attach(at, tenant->name, tenant_selector(tenant));
}

/* The grant tells whose the device was, for the report.  Its tenant goes with its VM, and not with
 * one that has claimed the device since. */
static void
park(const struct situation *at)
{
    struct want *want = at->want;

    want->intent = INTENT_PARK;
    if (!at->grant || at->grant->vm_id < 0) {
        return;
    }
    if (!grant_is_lost(at->grant)) {
        want->tenant = g_strdup(at->grant->tenant);
    }
    if (want->vm_id < 0 || want->tenant) {
        want->vm_id = at->grant->vm_id;
    }
}

/* In place of any other objection. */
G_GNUC_PRINTF(3, 4)
static void
refuse_start(const struct situation *at, enum refusal_cause cause, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_clear_error(&at->want->objection);
    at->want->cause = cause;
    error_set(&at->want->objection, ERROR_FAILED, "%s", reason);
}

/* The VM with that id if it may be using the device although it has no claim that we can read. */
static const struct vm *
find_hidden_user(const struct situation *at, int vm_id)
{
    const struct vm *vm = snapshot_vm(at->snapshot, vm_id);

    if (!vm || has_stopped(at, vm_id)) {
        return NULL;
    }
    /* The entries of a VM that is moving already name the devices of its next host. */
    return vm->unreadable || vm_phase(vm) == PHASE_MOVING ? vm : NULL;
}

static void
park_unless_in_use(const struct situation *at)
{
    const struct vm *user = find_hidden_user(at, at->booked_id);

    if (!user && at->domain) {
        user = find_hidden_user(at, at->domain->vm_id);
    }
    if (!user) {
        park(at);
        return;
    }
    at->want->vm_id = user->id;
    if (user->unreadable && !at->want->objection) {
        at->want->cause = CAUSE_HOST;
        error_set(&at->want->objection, ERROR_UNKNOWN, "oned cannot describe VM %d: %s", user->id,
                  user->unreadable);
    }
}

/* Whether OpenNebula still gives the VM the network that it was granted, and is to stay in. */
static bool
is_still_entitled(const struct want *want, const struct tenant *entitled)
{
    if (!entitled) {
        return false;
    }
    if (wire_role(want->wire)->joins_by_selector) {
        return tenant_selector(entitled) == want->selector;
    }
    return entitled == want->network;
}

static void
object_to_change(struct want *want)
{
    const struct port_role *role = wire_role(want->wire);
    g_autofree char *kept =
        role->joins_by_selector
            ? g_strdup_printf("%s %d", role->network->numbers[0].label, want->selector)
            : g_strdup("its network");

    error_set(
        &want->objection, ERROR_FAILED,
        "its owner, NICs or vNet changed since it started; it keeps %s until it is powered off",
        kept);
}

/* A running VM keeps the network that it started in.  'entitled' is the tenant that it would get
 * now, or else 'cause' says why it would get none. */
static void
keep_grant(const struct situation *at, const struct tenant *entitled, const GError *cause)
{
    struct want *want = at->want;
    bool by_selector = wire_role(want->wire)->joins_by_selector;

    /* Where the selector does not name the network, the grant follows a tenant that gains one. */
    if (entitled && !by_selector) {
        attach(at, at->grant->tenant, tenant_selector(entitled));
    } else {
        attach(at, at->grant->tenant, at->grant->vni);
    }
    if (error_is(cause, ERROR_UNKNOWN)) {
        want->objection = g_error_copy(cause);
    } else if (!is_still_entitled(want, entitled)) {
        object_to_change(want);
    }
    if (want->objection) {
        want->hold = HOLD_UNGRANTED;
    }
    /* Without the tenant's document, nothing says which network that was. */
    if (!by_selector && !want->network) {
        want->intent = INTENT_LEAVE;
    }
}

/* The port is judged against the owner's tenant but not moved, since the owner may have changed. */
static void
keep_lost_grant(const struct situation *at, const struct tenant *entitled, const GError *cause)
{
    if (entitled) {
        attach_to(at, entitled);
        at->want->hold = HOLD_UNGRANTED;
    } else {
        at->want->objection = g_error_copy(cause);
    }
}

/* For a VM that runs, and that this port was granted to. */
static void
decide_granted(const struct situation *at, const struct tenant *entitled, const GError *cause)
{
    if (grant_is_lost(at->grant)) {
        keep_lost_grant(at, entitled, cause);
    } else if (membership_check_stay(at->snapshot, at->vm, at->grant, entitled,
                                     &at->want->objection)) {
        keep_grant(at, entitled, cause);
    } else {
        park(at);
    }
}

static bool
vm_runs(const struct situation *at)
{
    return vm_phase(at->vm) == PHASE_RUNNING || runs_with_device(at, at->vm->id);
}

static void
decide_nic(const struct situation *at)
{
    struct want *want = at->want;
    bool runs = vm_runs(at);
    bool was_granted = at->grant && at->grant->vm_id == at->vm->id;
    g_autoptr(GError) cause = NULL;
    const struct tenant *entitled = entitlement_of_nic(at, &cause);

    if (runs && was_granted) {
        decide_granted(at, entitled, cause);
    } else if (entitled && !runs && !sharing_check(at, entitled, &cause)) {
        want->objection = g_steal_pointer(&cause);
    } else if (entitled &&
               membership_check_join(at->snapshot, at->vm, want->address, entitled, &cause) &&
               entitlement_check_cleaned(at, entitled, &cause)) {
        attach_to(at, entitled);
        want->new_holder = !was_granted;
    } else {
        /* With a grant to someone else, or with its other ports in another tenant, the VM got in
         * past every hook.  Else it may have been running since before we were installed. */
        bool bypassed_hooks = runs && (at->grant || entitled);

        if (bypassed_hooks && error_is(cause, ERROR_FAILED)) {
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

/* A GPU has no grant, so one that a VM runs with is left to it. */
static bool
check_gpu_cleaned(const struct situation *at)
{
    const struct snapshot *snapshot = at->snapshot;

    if (vm_phase(at->vm) == PHASE_RUNNING || runs_with_device(at, at->vm->id)) {
        return true;
    }
    return entitlement_check_cleaned(
        at, tenant_of_vm(at->vm, snapshot->vnets, snapshot->tenants, NULL), &at->want->objection);
}

static void
attach_if_entitled(const struct situation *at)
{
    if (at->want->objection || !entitlement_check_sole_holder(at, &at->want->objection)) {
        return;
    }
    if (at->want->kind == DEVICE_NIC) {
        decide_nic(at);
    } else if (entitlement_check_gpu(at, &at->want->objection) && check_gpu_cleaned(at)) {
        attach(at, NULL, 0);
    }
}

/* A bare-metal port or a trunk follows its assignment, with no VM behind it. */
static void
decide_by_assignment(const struct situation *at)
{
    const struct tenant *tenant = at->assignee;
    struct want *want = at->want;

    if (tenant && tenant_is_served(tenant) && tenant_number_on(tenant, want->wire) > 0) {
        attach_to(at, tenant);
    } else if (!tenant && !at->snapshot->host->bare_metal) {
        /* A hypervisor's trunk serves all tenants. */
        attach(at, NULL, 0);
    } else if (at->snapshot->tenants->len) {
        /* No tenant at all may be a fault in what oned says, and is no reason to cut a server. */
        want->intent = INTENT_PARK;
        want->tenant = tenant ? g_strdup(tenant->name) : NULL;
        want->network = tenant;
    }
}

/* A stop that outlived its hook says nothing of the boot or the attach that came after it. */
static bool
has_started_again(const struct situation *at)
{
    return ints_have(at->snapshot->facts->starts, at->vm->id);
}

/* oned's state is the same for a NIC on its way in and on its way out, so only the event tells. */
static void
decide_hot_plug(const struct situation *at)
{
    int id = at->vm->id;
    bool is_being_plugged = vm_find_device(at->vm, at->want->address)->hot_plug;

    if (is_being_plugged && is_event(at, EVENT_STOP, id) && !has_started_again(at)) {
        park(at);
    } else if (is_event(at, EVENT_START, id) || is_event(at, EVENT_STARTED, id)) {
        attach_if_entitled(at);
    }
}

static bool
needs_device(const struct situation *at, enum vm_phase phase)
{
    if (phase == PHASE_BOOTING) {
        /* oned's state does not yet show that a boot has failed; the stop does. */
        return !has_stopped(at, at->vm->id) || has_started_again(at);
    }
    return phase == PHASE_RUNNING;
}

static bool
has_given_up_device(const struct situation *at, enum vm_phase phase)
{
    if (phase == PHASE_OFF) {
        /* oned can be wrong about this, so libvirt has the last word. */
        return !runs_with_device(at, at->vm->id);
    }
    return has_stopped(at, at->vm->id) && phase != PHASE_BUSY;
}

static void
decide_by_vm(const struct situation *at)
{
    enum vm_phase phase = vm_phase(at->vm);

    at->want->vm_id = at->vm->id;
    if (phase == PHASE_HOT_PLUG) {
        decide_hot_plug(at);
    } else if (needs_device(at, phase)) {
        attach_if_entitled(at);
    } else if (is_starting(at)) {
        refuse_start(
            at, CAUSE_STATE,
            "oned says that the VM is not starting (state %d, LCM state %d); start it again",
            at->vm->state, at->vm->lcm_state);
    } else if (has_given_up_device(at, phase)) {
        park_unless_in_use(at);
    }
}

/* Whose the holder is, for a device that is not being attached to a network; or NULL. */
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

    if (!vm || vm->unreadable) {
        return NULL;
    }

    const struct tenant *tenant = tenant_of_vm(vm, snapshot->vnets, snapshot->tenants, NULL);

    return tenant ? tenant->name : NULL;
}

/* Access still goes with its VM, and parking shuts a port; but nothing is opened or repaired. */
static void
yield_to_maintenance(const struct situation *at, const struct maintenance *maintenance)
{
    struct want *want = at->want;
    int vm_id = at->vm && want->intent == INTENT_PARK ? at->vm->id : want->vm_id;
    bool is_of_other_vm = want->kind == DEVICE_NIC && vm_id != at->trigger.vm_id;

    if (want->intent == INTENT_ATTACH && is_event(at, EVENT_START, want->vm_id)) {
        refuse_start(at, CAUSE_MAINTENANCE,
                     "its %s is in maintenance; start the VM after 'onefabric maintenance end'",
                     maintenance->host_id >= 0 ? "host" : "leaf port");
        want->intent = INTENT_LEAVE;
    } else if (want->new_holder && at->grant && is_event(at, EVENT_CHANGE, want->vm_id)) {
        /* It cannot be attached for this VM, and must not stay in the last one's network. */
        want->intent = INTENT_PARK;
    } else if (want->intent == INTENT_ATTACH || at->trigger.event == EVENT_NONE || is_of_other_vm) {
        want->hold = HOLD_MAINTENANCE;
    }
    want->new_holder = false;
}

/* As above, but a VM starts all the same, with its port parked.  A running VM without any grant may
 * be from before we were installed, and is not cut off. */
static void
yield_to_rail_plane(const struct situation *at, const struct maintenance *maintenance)
{
    struct want *want = at->want;

    if (want->intent == INTENT_ATTACH && at->vm) {
        want->withheld =
            vm_runs(at) ? want->new_holder && at->grant : want->new_holder || is_starting(at);
    }
    if (want->withheld) {
        want->intent = INTENT_PARK;
        want->new_holder = false;
    } else {
        yield_to_maintenance(at, maintenance);
    }
}

void
intent_decide(const struct situation *at)
{
    const struct snapshot *snapshot = at->snapshot;
    struct want *want = at->want;

    if (want->wire && (snapshot->host->bare_metal || wire_role(want->wire)->is_trunk)) {
        decide_by_assignment(at);
    } else if (at->vm) {
        decide_by_vm(at);
    } else {
        park_unless_in_use(at);
    }
    if (!want->tenant) {
        want->tenant = g_strdup(holder_tenant(at));
    }

    const struct maintenance *of_place =
        maintenance_find(snapshot->maintenance, snapshot->host->id, want->wire);
    const struct maintenance *of_plane =
        maintenance_find_rail_plane(snapshot->maintenance, snapshot->host->wires, want->wire);

    if (of_place) {
        yield_to_maintenance(at, of_place);
    } else if (of_plane) {
        yield_to_rail_plane(at, of_plane);
    }
}

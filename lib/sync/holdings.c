#include "sync/holdings.h"

#include "audit/held.h"
#include "one/runs.h"
#include "util/each.h"
#include "util/stamp.h"

struct host_ledger {
    const struct round *round;
    const struct target *target;
    const struct snapshot *snapshot;
    gint64 now;
    json_t *former; /* The holdings on record that are not yet seen to. */
    json_t *lasting;
    json_t *ended;
};

enum vm_presence {
    VM_GONE,
    VM_HERE,
    VM_IN_DOUBT /* It stays as it is on record. */
};

static bool
is_hook_of(const struct host_ledger *ledger, int vm_id)
{
    return ledger->target->trigger.event != EVENT_NONE && ledger->target->trigger.vm_id == vm_id;
}

/* Whether this round knows the time of a change, and has not merely come upon it. */
static bool
is_witness(const struct host_ledger *ledger, int vm_id)
{
    return vm_id < 0 ? ledger->round->access >= ACCESS_WRITE : is_hook_of(ledger, vm_id);
}

/* Whether it is no longer ago than a round may take. */
static bool
is_recent(const struct round *round, gint64 time)
{
    gint64 age = clock_real() - time;

    return age >= 0 && age <= (gint64)round->sync->settings->sync_timeout * G_USEC_PER_SEC;
}

static bool
is_at_gate(const struct host_ledger *ledger, const struct vm *vm)
{
    return is_hook_of(ledger, vm->id) && ledger->target->trigger.event == EVENT_START &&
           vm_phase(vm) == PHASE_BOOTING && !facts_vm_runs(ledger->snapshot->facts, vm->id);
}

static bool
is_let_in(const struct host_ledger *ledger, const struct vm *vm)
{
    FOR_EACH (struct want, want, ledger->target->wants) {
        if (want->vm_id == vm->id && want->in_scope && (want->objection || !want_is_ready(want))) {
            return !target_is_enforcing(ledger->target);
        }
    }
    return true;
}

static enum vm_presence
presence_of(const struct host_ledger *ledger, const struct vm *vm)
{
    const struct facts *facts = ledger->snapshot->facts;
    enum vm_phase phase = vm_phase(vm);
    bool has_left = !vm->unreadable && vm->host_id != ledger->snapshot->host->id;

    if (is_at_gate(ledger, vm)) {
        return is_let_in(ledger, vm) ? VM_HERE : VM_GONE;
    }
    if (!facts->domains_unknown && !facts_vm_runs(facts, vm->id)) {
        bool has_stopped =
            is_hook_of(ledger, vm->id) && ledger->target->trigger.event == EVENT_STOP;

        return phase == PHASE_BOOTING && !has_left && !has_stopped ? VM_IN_DOUBT : VM_GONE;
    }
    if (vm->unreadable || phase == PHASE_MOVING || phase == PHASE_HOT_PLUG) {
        return VM_IN_DOUBT;
    }
    if (!facts->domains_unknown) {
        return VM_HERE;
    }
    if (has_left || phase == PHASE_OFF || phase == PHASE_UNPLACED) {
        return VM_GONE;
    }
    return phase == PHASE_RUNNING ? VM_HERE : VM_IN_DOUBT;
}

static json_t *
holding_new(int vm_id)
{
    return json_pack("{s:o, s:n, s:n, s:[], s:[]}", "vm", json_id(vm_id), "tenant", "tenant_id",
                     "gpus", "ports");
}

static void
add_device(json_t *holding, const char *list, pci_address_t address)
{
    json_array_append_new(json_object_get(holding, list), json_string(pci_format(address).text));
}

static void
set_tenant(json_t *holding, const struct tenant *tenant)
{
    if (tenant) {
        json_object_set_new(holding, "tenant", json_text(tenant->name));
        json_object_set_new(holding, "tenant_id", json_integer(tenant->id));
    }
}

/* Takes the holding with that value out of those on record; NULL if there is none. */
static json_t *
take_former(struct host_ledger *ledger, const char *key, int value)
{
    size_t index = 0;
    json_t *holding = NULL;

    json_array_foreach (ledger->former, index, holding) {
        if (json_int_at(holding, key, -1) == value) {
            json_incref(holding);
            json_array_remove(ledger->former, index);
            return holding;
        }
    }
    return NULL;
}

static void
end_at(struct host_ledger *ledger, json_t *holding, gint64 time, bool is_sure)
{
    gint64 from = audit_time_at(holding, "from");

    json_object_set_new(holding, "to", audit_time_to_json(MAX(from, time)));
    /* oned counts whole seconds.  Beyond that, the clock was set back. */
    if (!is_sure || time < from - G_USEC_PER_SEC) {
        json_object_set_new(holding, "estimated", audit_time_to_json(MAX(from, ledger->now)));
    }
    json_array_append(ledger->ended, holding);
}

static void
end_holding(struct host_ledger *ledger, json_t *holding)
{
    int vm_id = json_int_at(holding, "vm", -1);
    struct vm_run run;

    if (vm_id >= 0 && one_find_run(ledger->round->one, vm_id, ledger->snapshot->host->id,
                                   audit_time_at(holding, "from"), &run)) {
        end_at(ledger, holding, run.end ? MIN(run.end, ledger->now) : ledger->now, !run.has_more);
    } else {
        end_at(ledger, holding, ledger->now, is_witness(ledger, vm_id));
    }
}

static bool
is_same(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {"tenant_id", "gpus", "ports"};

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (!json_equal(json_object_get(a, keys[i]), json_object_get(b, keys[i]))) {
            return false;
        }
    }
    return true;
}

/* 'former' may be NULL.  Returns the one of the two that lasts. */
static json_t *
go_on(struct host_ledger *ledger, json_t *former, json_t *present, bool is_starting)
{
    int vm_id = json_int_at(present, "vm", -1);
    bool is_sure = is_witness(ledger, vm_id);
    gint64 from = ledger->now;
    struct vm_run run;

    if (former && is_same(former, present)) {
        json_array_append(ledger->lasting, former);
        return former;
    }
    if (former) {
        /* A tenant's command changes ports too, and is no hook. */
        is_sure = is_sure || ledger->round->access >= ACCESS_WRITE;
        end_at(ledger, former, ledger->now, is_sure);
    } else if (vm_id >= 0 && !is_starting &&
               one_find_run(ledger->round->one, vm_id, ledger->snapshot->host->id, from, &run)) {
        /* It may have run without these devices until a hot attach. */
        bool is_plugged = is_sure && is_recent(ledger->round, run.changed);

        from = is_plugged ? run.changed : run.start;
        is_sure = from == run.changed;
    }
    json_object_set_new(present, "from", audit_time_to_json(from));
    if (!is_sure) {
        json_object_set_new(present, "estimated", audit_time_to_json(ledger->now));
    }
    json_array_append(ledger->lasting, present);
    return present;
}

/* A running VM stays in the tenant that it started in, unless its ports say otherwise. */
static json_t *
describe_vm(const struct host_ledger *ledger, const struct vm *vm, const json_t *former)
{
    const struct snapshot *snapshot = ledger->snapshot;
    json_t *holding = holding_new(vm->id);

    if (json_text_at(former, "tenant")) {
        json_object_set(holding, "tenant", json_at(former, "tenant"));
        json_object_set(holding, "tenant_id", json_at(former, "tenant_id"));
    } else {
        set_tenant(holding, tenant_of_vm(vm, snapshot->vnets, snapshot->tenants, NULL));
    }
    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        const struct host_device *listed = host_find_device(snapshot->host, device->address);
        const struct want *want = desired_find(ledger->target->wants, device->address);

        if (!snapshot_vm_claims(snapshot, vm, device->address)) {
            continue;
        }

        bool has_port = want && want->kind == DEVICE_NIC && want->vm_id == vm->id &&
                        (want->intent != INTENT_PARK || want->hold == HOLD_BUSY || want->withheld);

        if (pci_is_gpu(listed ? listed->id : device->id)) {
            add_device(holding, "gpus", device->address);
        } else if (has_port) {
            add_device(holding, "ports", device->address);
        }
        /* Without the host's grants, a want names the tenant of the present owner. */
        if (has_port && (want->intent == INTENT_ATTACH || want->withheld) &&
            (want->hold == HOLD_NONE || !former)) {
            set_tenant(holding, want->network);
        }
    }
    return holding;
}

static void
see_to_vm(struct host_ledger *ledger, const struct vm *vm)
{
    g_autoptr(json_t) former = take_former(ledger, "vm", vm->id);
    enum vm_presence presence = presence_of(ledger, vm);

    if (former && presence == VM_IN_DOUBT) {
        json_array_append(ledger->lasting, former);
    } else if (former && (presence == VM_GONE || is_at_gate(ledger, vm))) {
        end_holding(ledger, former);
        g_clear_pointer(&former, json_decref);
    }
    if (presence != VM_HERE) {
        return;
    }

    g_autoptr(json_t) present = describe_vm(ledger, vm, former);

    /* One whose ports are all parked stays on record, so that its next holding is not dated back.
     */
    if (!former && !json_array_size(json_at(present, "gpus")) &&
        !json_array_size(json_at(present, "ports"))) {
        return;
    }

    json_t *holding = go_on(ledger, former, present, is_at_gate(ledger, vm));
    const struct tenant *tenant =
        tenants_find_name(ledger->snapshot->tenants, json_text_at(holding, "tenant"));

    if (tenant && !tenant_owns(tenant, vm) && !json_at(holding, "given_away")) {
        json_object_set_new(holding, "given_away", audit_time_to_json(ledger->now));
    }
}

static void
see_to_server(struct host_ledger *ledger)
{
    g_autoptr(json_t) by_name = json_object();
    const char *name = NULL;
    json_t *present = NULL;

    FOR_EACH (struct wire, wire, ledger->snapshot->host->wires) {
        const struct want *want = desired_find(ledger->target->wants, wire->address);

        if (!want || want->intent != INTENT_ATTACH || !want->network) {
            continue;
        }
        if (!json_object_get(by_name, want->network->name)) {
            json_object_set_new(by_name, want->network->name, holding_new(-1));
        }
        present = json_object_get(by_name, want->network->name);
        set_tenant(present, want->network);
        add_device(present, role_is_gpu(wire_role(wire)) ? "gpus" : "ports", want->address);
    }
    json_object_foreach (by_name, name, present) {
        g_autoptr(json_t) former =
            take_former(ledger, "tenant_id", json_int_at(present, "tenant_id", -1));

        go_on(ledger, former, present, false);
    }
}

/* oned may list the VMs in another order. */
static bool
is_unchanged(const json_t *recorded, const json_t *lasting)
{
    size_t found = 0;

    for (size_t i = 0; i < json_array_size(lasting); i++) {
        for (size_t j = 0; j < json_array_size(recorded); j++) {
            found += json_equal(json_array_get(lasting, i), json_array_get(recorded, j));
        }
    }
    return recorded && found == json_array_size(lasting);
}

/* Their start and their end are then by different clocks. */
static void
doubt_former(const struct host_ledger *ledger)
{
    size_t index = 0;
    json_t *holding = NULL;

    json_array_foreach (ledger->former, index, holding) {
        json_object_set_new(holding, "estimated",
                            audit_time_to_json(MAX(audit_time_at(holding, "from"), ledger->now)));
    }
}

static bool
has_lock(const struct round *round, const struct target *target)
{
    struct remote *remote = ((const struct round_host *)target)->remote;

    return round->access != ACCESS_READ && (!remote || remote_is_alive(remote));
}

static bool
update_host(const struct round *round, const struct target *target, GError **error)
{
    const struct settings *settings = round->sync->settings;
    const struct host *host = target->snapshot->host;
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) state = held_read_host(settings, host->id, &cause);

    if (error_is(cause, ERROR_UNKNOWN)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    /* What was read without the host's lock may be older than what a hook has recorded since. */
    if (host->unreadable ||
        (!has_lock(round, target) && is_recent(round, audit_time_at(state, "time")))) {
        return true;
    }

    g_autoptr(json_t) former = json_deep_copy(json_at(state, "held"));
    g_autoptr(json_t) lasting = json_array();
    g_autoptr(json_t) ended = json_array();
    struct host_ledger ledger = {round,   target, target->snapshot, clock_real(), former,
                                 lasting, ended};
    bool clock_was_set = stamp_shows_clock_step(state);

    if (clock_was_set) {
        doubt_former(&ledger);
    }
    if (host->bare_metal) {
        see_to_server(&ledger);
    }
    FOR_EACH (struct vm, vm, target->snapshot->vms) {
        see_to_vm(&ledger, vm);
    }
    for (size_t i = 0; i < json_array_size(former); i++) {
        end_holding(&ledger, json_array_get(former, i));
    }
    if (!json_array_size(ended) && is_unchanged(json_at(state, "held"), lasting) &&
        !clock_was_set) {
        return true;
    }
    return held_store(settings, &(struct held_change){host->id, host->name, state, lasting, ended},
                      error);
}

void
holdings_update(const struct round *round)
{
    /* With run_on = host, the state hook tells the front-end. */
    if (round->sync->host_program || !audit_may_keep_records(round->sync->settings)) {
        return;
    }
    FOR_EACH (struct target, target, round->run.targets) {
        g_autoptr(GError) error = NULL;

        if (!update_host(round, target, &error)) {
            audit_warn(round->sync->settings, error, "the next sync brings the usage up to date");
        }
    }
}

/* Sync for a tenant that has lost access: by a suspension, a release or its deletion. */
#include "sync/converge.h"
#include "sync/pass.h"
#include "sync/revoke.h"
#include "util/each.h"
#include "util/text.h"

#define MOST_NAMED 8

/* What stands between the order and "parked".  Each is a list of texts. */
struct take_away {
    const struct tenant *tenant;
    GPtrArray *open;     /* The tenant is known to be on these. */
    GPtrArray *granted;  /* These could not be checked, and are the tenant's on record. */
    GPtrArray *unproved; /* All else that could not be checked. */
    GPtrArray *outcome;
};

static void G_GNUC_PRINTF(2, 3) note_left(GPtrArray *list, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(list, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* Whether the tenant may be on the port, and must not be. */
static bool
must_be_checked(const struct tenant *tenant, const struct target *target, const struct want *want)
{
    const struct host *host = target->snapshot->host;
    const struct wire *wire = wiring_find(host->wires, want->address);

    if (!wire || tenant_number_on(tenant, wire) <= 0) {
        return false;
    }
    if (!tenant_is_served(tenant)) {
        return true;
    }
    return (host->bare_metal || wire_role(wire)->is_trunk) &&
           !tenant_is_assigned(tenant, host->id, want->address);
}

/* Other ports are only read, and left to 'sync' unless they show a suspended tenant's network. */
static bool
is_to_change(const struct tenant *tenant, const struct want *want)
{
    return wire_role(want->wire)->is_trunk || g_strcmp0(want->tenant, tenant->name) == 0 ||
           (want->intent == INTENT_PARK && tenant->state != TENANT_SUSPENDED);
}

/* What a suspended tenant's owner keeps, and no port that is read would show. */
static void
note_out_of_reach(struct take_away *order, const struct snapshot *snapshot, const struct want *want)
{
    const struct vm *vm = snapshot_vm(snapshot, want->vm_id);

    if (!vm || want->intent == INTENT_PARK || !want->objection) {
        return;
    }

    bool is_owners = !vm->unreadable && tenant_owns(order->tenant, vm);
    bool is_its = is_owners;

    if (want->tenant) {
        is_its = g_str_equal(want->tenant, order->tenant->name);
    }

    bool unwired = want->kind == DEVICE_FORBIDDEN && is_its &&
                   !wiring_find(snapshot->host->wires, want->address);
    bool elsewhere = is_owners && want->network && !tenant_owns(want->network, vm);

    if (unwired || elsewhere) {
        note_left(order->open, "VM %d keeps %s of %s (%s)", vm->id, pci_format(want->address).text,
                  snapshot->host->name, want->objection->message);
    }
}

static void
select_port(struct take_away *order, const struct target *target, struct want *want)
{
    const struct tenant *tenant = order->tenant;

    want->in_scope = false;
    if (!must_be_checked(tenant, target, want)) {
        return;
    }
    if (want->kind != DEVICE_NIC) {
        note_left(order->unproved, "%s of %s cannot be read (%s)", pci_format(want->address).text,
                  target->snapshot->host->name, want->objection->message);
        return;
    }
    want->in_scope = true;
    if (!is_to_change(tenant, want)) {
        want->hold = HOLD_UNPLANNED;
    } else if (want->intent == INTENT_PARK) {
        want->hold = HOLD_NONE;
    } else if (want->intent == INTENT_LEAVE && want->vm_id >= 0 &&
               tenant->state == TENANT_SUSPENDED) {
        /* Its VM is between states, and the port may be in a network that is no tenant's. */
        revoke_want(want, tenant);
    }
}

/* Without the host's lock, a start that passed its check before the order may yet attach. */
static void
note_starts_under_way(struct take_away *order, const struct snapshot *snapshot)
{
    FOR_EACH (struct vm, vm, snapshot->vms) {
        if (vm->has_pci && tenant_owns(order->tenant, vm) &&
            (vm_phase(vm) == PHASE_BOOTING || vm_phase(vm) == PHASE_HOT_PLUG)) {
            note_left(order->unproved, "VM %d is starting on %s, which cannot be locked", vm->id,
                      snapshot->host->name);
        }
    }
}

static void
select_ports(struct take_away *order, const struct target *target)
{
    bool suspended = order->tenant->state == TENANT_SUSPENDED;

    FOR_EACH (struct want, want, target->wants) {
        if (suspended) {
            note_out_of_reach(order, target->snapshot, want);
        }
        select_port(order, target, want);
    }
    if (suspended && !target->link) {
        note_starts_under_way(order, target->snapshot);
    }
}

static void
judge_port(struct take_away *order, const struct finding *finding)
{
    const struct tenant *tenant = order->tenant;
    const char *detail = finding->detail ? finding->detail : "it could not be changed";
    bool shows_it = finding->found_network == tenant_network(tenant);
    bool is_its = g_strcmp0(finding->tenant, tenant->name) == 0;
    /* A hypervisor's trunk that is nobody's alone serves every active tenant. */
    bool may_stay = tenant_is_served(tenant) && finding->verdict != VERDICT_LEAK;
    bool is_unchecked = finding->not_covered || finding->verdict == VERDICT_UNKNOWN ||
                        finding->outcome == OUTCOME_FAILED;

    if (finding->outcome == OUTCOME_DONE) {
        return;
    }
    if (finding->observed && finding->outcome == OUTCOME_PLANNED) {
        detail = "its host does not enforce; see 'onefabric mode'";
    }
    if ((shows_it && !may_stay) || (is_its && finding->verdict == VERDICT_LEAK)) {
        note_left(order->open, "%s%s%s is not parked (%s)", finding->device,
                  finding->host ? " of " : "", finding->host ? finding->host : "", detail);
    } else if (finding->has_address && is_unchecked) {
        note_left(is_its ? order->granted : order->unproved, "%s of %s could not be checked (%s)",
                  finding->device, finding->host, detail);
    }
}

static void
take_some(struct round *round, void *context)
{
    struct take_away *order = context;

    FOR_EACH (struct target, target, round->run.targets) {
        select_ports(order, target);
    }
    if (tenant_is_served(order->tenant)) {
        round->run.cloud_wiring = NULL;
    }
    converge_round(round);
    report_add_changes(order->outcome, round->report);
    FOR_EACH (struct finding, finding, round->report) {
        if (finding->plane) {
            judge_port(order, finding);
        } else if (round_has_dropped(finding)) {
            note_left(order->unproved, "the ports of %s could not be checked (%s)", finding->host,
                      finding->detail);
        }
    }
    g_ptr_array_set_size(round->report, 0);
}

static void
start_over(GPtrArray *report G_GNUC_UNUSED, void *context)
{
    const struct take_away *order = context;

    g_ptr_array_set_size(order->open, 0);
    g_ptr_array_set_size(order->granted, 0);
    g_ptr_array_set_size(order->unproved, 0);
}

bool
sync_take_away(const struct sync *sync, const GPtrArray *hosts, const struct tenant *tenant,
               GPtrArray *outcome, GError **error)
{
    g_autoptr(GPtrArray) report = report_new();
    g_autoptr(GPtrArray) left = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) list = g_string_new(NULL);
    struct take_away order = {tenant, left, g_ptr_array_new_with_free_func(g_free),
                              g_ptr_array_new_with_free_func(g_free), outcome};

    /* The order has to reach the devices even if a lock is never let go. */
    pass_run(&(struct pass){.sync = sync,
                            .access = ACCESS_TAKE_AWAY,
                            .lock_seconds = MAX(sync->settings->sync_timeout / 3, 1),
                            .report = report,
                            .run = take_some,
                            .start_over = start_over,
                            .context = &order},
             hosts);

    enum fabric_error code = left->len || order.granted->len ? ERROR_FAILED : ERROR_UNKNOWN;

    g_ptr_array_extend_and_steal(left, order.granted);
    g_ptr_array_extend_and_steal(left, order.unproved);
    for (guint i = 0; i < MIN(left->len, MOST_NAMED); i++) {
        text_append_item(list, "; ", left->pdata[i]);
    }
    if (left->len > MOST_NAMED) {
        g_string_append_printf(list, "; and %u more, which 'onefabric verify' lists",
                               left->len - MOST_NAMED);
    }
    if (left->len) {
        return fail(error, code, "%s", list->str);
    }
    return true;
}

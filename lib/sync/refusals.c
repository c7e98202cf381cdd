#include "sync/refusals.h"

#include "audit/audit.h"
#include "one/objects.h"
#include "one/pinnings.h"
#include "one/refusals.h"
#include "one/vms.h"
#include "planes/planes.h"
#include "sync/pass.h"
#include "sync/refusal_counts.h"
#include "sync/refusal_note.h"
#include "util/each.h"

struct refusal_sweep {
    int announced_id; /* The VM whose state hook this is, or -1. */
    GArray *confirmed;
    GPtrArray *report;

    /* For one round. */
    const struct round *round;
    GPtrArray *stored;
    GPtrArray *pinnings;
};

static void
report_failure(GPtrArray *report, const GError *error)
{
    finding_fail(report_add(report, NULL, NULL, NULL, "refused VMs"), error->message);
}

/* Its boot is under way, or nothing can be said of it. */
static bool
is_undecided(const struct vm *vm)
{
    return vm && (vm->unreadable || vm_phase(vm) == PHASE_BOOTING);
}

static bool
is_left_to_repinning(const struct refusal_sweep *sweep, const struct refusal *note)
{
    if (!note->awaits_repin) {
        return false;
    }
    if (pinnings_find(sweep->pinnings, note->vm_id)) {
        return true;
    }
    /* Its own state hook may not have come that far yet. */
    return note->vm_id != sweep->announced_id &&
           ABS(clock_seconds() - note->ended) < sweep->round->sync->settings->sync_timeout;
}

static void
blame_switches(const struct host *host, const struct refusal *note)
{
    FOR_EACH (struct wire, wire, host->wires) {
        for (size_t i = 0; wire->key && i < json_array_size(note->failed_ports); i++) {
            if (g_strcmp0(json_string_value(json_array_get(note->failed_ports, i)), wire->key) ==
                0) {
                wire_note_failed_change(wire);
            }
        }
    }
}

/* A network driver's backtrace can have used up what oned keeps of the hook's own words. */
static void
tell_owner(const struct round *round, const struct refusal *refusal)
{
    const struct cause_words *words = cause_words(refusal->cause);
    g_autofree char *headline = NULL;

    if (cause_passes(refusal->cause) &&
        !refusal_awaits_retry(refusal, round->sync->settings->boot_retries)) {
        headline = g_strdup_printf("%s: %s; no retry is left, so ask an operator.", words->kind,
                                   words->text);
    } else {
        headline = cause_headline(refusal->cause);
    }

    g_autofree char *message = g_strconcat("onefabric: ", headline, " See the VM's log.", NULL);

    /* A locked VM takes no message, and its log has the cause anyway. */
    one_set_vm_error(round->one, refusal->vm_id, message, NULL);
}

/* Stores a note that is new, in place of 'former', which may be NULL. */
static bool
record(const struct refusal_sweep *sweep, const struct host *host, struct refusal *note,
       const struct refusal *former, GError **error)
{
    const struct sync *sync = sweep->round->sync;

    /* None of this is the host's to say.  A start by a person begins the count anew. */
    note->id = former ? former->id : -1;
    note->retries = former && former->retried ? former->retries : 0;
    note->retried = 0;
    if (!one_store_refusal(sweep->round->one, note, error)) {
        return false;
    }
    blame_switches(host, note);
    if (note->awaits_repin) {
        audit_record(sync->settings, sync->actor, "refusal", "refused",
                     &(struct finding){.host_id = host->id,
                                       .host = host->name,
                                       .device = note->device,
                                       .vm_id = note->vm_id,
                                       .detail = note->detail});
    } else {
        tell_owner(sweep->round, note);
    }
    return refusal_counts_add(note->cause, error);
}

static bool
forget(const struct refusal_sweep *sweep, const struct target *target, int vm_id,
       const struct refusal *stored, GError **error)
{
    if (!refusal_note_set(sweep->round, target, vm_id, NULL, error)) {
        return false;
    }
    if (stored && stored->host_id == target->snapshot->host->id) {
        return one_delete_refusal(sweep->round->one, stored, error);
    }
    return true;
}

/* 'json' is the host's note of the VM, or NULL. */
static bool
settle_vm(struct refusal_sweep *sweep, const struct target *target, int vm_id, const json_t *json,
          GError **error)
{
    const struct snapshot *snapshot = target->snapshot;
    const struct vm *vm = snapshot_vm(snapshot, vm_id);
    const struct refusal *stored = refusals_find(sweep->stored, vm_id);
    g_autoptr(refusal_t) note = refusal_from_json(json);

    if (is_undecided(vm)) {
        return true;
    }
    if (!vm || !note || note->host_id != snapshot->host->id || !refusal_matches(note, vm)) {
        return forget(sweep, target, vm_id, stored, error);
    }
    note->ended = refusal_end_of(vm);
    if (stored && stored->time == note->time) {
        /* A later boot has failed before it came to us. */
        if (!refusal_stands(stored, vm)) {
            return forget(sweep, target, vm_id, stored, error);
        }
    } else if (is_left_to_repinning(sweep, note)) {
        return true;
    } else if (!record(sweep, snapshot->host, note, stored, error)) {
        return false;
    }
    if (!snapshot->facts->domains_unknown && !facts_vm_runs(snapshot->facts, vm_id)) {
        g_array_append_val(sweep->confirmed, vm_id);
    }
    return true;
}

static void
settle_host(struct refusal_sweep *sweep, const struct target *target)
{
    g_autoptr(json_t) notes = json_copy(target->snapshot->facts->refusals);
    const char *key = NULL;
    json_t *note = NULL;

    FOR_EACH (struct refusal, stored, sweep->stored) {
        g_autofree char *id = g_strdup_printf("%d", stored->vm_id);

        if (stored->host_id == target->snapshot->host->id && !json_object_get(notes, id)) {
            json_object_set_new(notes, id, json_null());
        }
    }
    json_object_foreach (notes, key, note) {
        g_autoptr(GError) error = NULL;
        int vm_id = 0;

        if (text_to_int(key, 0, G_MAXINT, &vm_id) &&
            !settle_vm(sweep, target, vm_id, note, &error)) {
            report_failure(sweep->report, error);
        }
    }
}

/* Under a host's lock no boot there is decided, so its notes and oned's states belong together. */
static void
settle_round(struct round *round, void *context)
{
    struct refusal_sweep *sweep = context;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) stored = one_read_refusals(round->one, &error);
    g_autoptr(GPtrArray) pinnings = stored ? one_read_pinnings(round->one, &error) : NULL;

    if (!pinnings) {
        report_failure(sweep->report, error);
        return;
    }
    sweep->round = round;
    sweep->stored = stored;
    sweep->pinnings = pinnings;
    FOR_EACH (struct target, target, round->run.targets) {
        if (target->link) {
            settle_host(sweep, target);
        }
    }
}

/* The sync that comes before this one reports the hosts that cannot be read. */
static GArray *
settle(const struct sync *sync, const GPtrArray *hosts, int announced_id, GPtrArray *report)
{
    g_autoptr(GPtrArray) unread = report_new();
    struct refusal_sweep sweep = {.announced_id = announced_id,
                                  .confirmed = g_array_new(FALSE, FALSE, sizeof(int)),
                                  .report = report};

    pass_run(&(struct pass){.sync = sync,
                            .access = ACCESS_READ_LOCKED,
                            .report = unread,
                            .run = settle_round,
                            .context = &sweep},
             hosts);
    return sweep.confirmed;
}

/* Deletes the document of a VM that has left its host, which may be gone too.  Returns whether it
 * is still that host's to settle. */
static bool
keep_if_on_host(const struct sync *sync, const struct refusal *stored, GPtrArray *report)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(vm_t) vm = one_read_vm(sync->one, stored->vm_id, &error);

    if (!vm && !error_is(error, ERROR_NOT_FOUND)) {
        return true;
    }
    if (vm && vm->host_id == stored->host_id && vm_phase(vm) != PHASE_UNPLACED) {
        return true;
    }
    g_clear_error(&error);
    if (!one_delete_refusal(sync->one, stored, &error)) {
        report_failure(report, error);
    }
    return false;
}

static bool
has_failed_to_boot(const struct vm *announced)
{
    bool was_resumed = announced->previous_lcm_state == LCM_BOOT_POWEROFF ||
                       announced->previous_lcm_state == LCM_BOOT_SUSPENDED;

    return refusal_is_failure_state(announced) || (was_resumed && vm_phase(announced) == PHASE_OFF);
}

void
refusals_after_change(const struct sync *sync, const struct vm *announced, GPtrArray *report)
{
    if (!announced->history->len) {
        return;
    }
    if (!has_failed_to_boot(announced)) {
        /* A document that is left over counts for nothing, and the next sync deletes it. */
        g_autoptr(GPtrArray) all = one_read_refusals(sync->one, NULL);
        const struct refusal *stored = refusals_find(all, announced->id);

        if (!stored || !keep_if_on_host(sync, stored, report)) {
            return;
        }
    }

    const struct vm_stay *stay = announced->history->pdata[announced->history->len - 1];
    g_autoptr(host_t) host = host_new(stay->host_id, stay->host_name);

    g_array_unref(settle(sync, &(GPtrArray){(void **)&host, 1}, announced->id, report));
}

GArray *
refusals_sweep(const struct sync *sync, const GPtrArray *hosts, GPtrArray *report)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) all = one_read_refusals(sync->one, &error);
    g_autoptr(GArray) with_documents = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GPtrArray) picked = g_ptr_array_new();

    if (!all) {
        report_failure(report, error);
        return g_array_new(FALSE, FALSE, sizeof(int));
    }
    FOR_EACH (struct refusal, stored, all) {
        if (keep_if_on_host(sync, stored, report)) {
            g_array_append_val(with_documents, stored->host_id);
        }
    }
    FOR_EACH (struct host, host, hosts) {
        if (ints_have(with_documents, host->id) || ints_have(sync->hosts_with_notes, host->id)) {
            g_ptr_array_add(picked, host);
        }
    }
    return settle(sync, picked, -1, report);
}

#include "sync/refusal_note.h"

#include "model/refusal.h"
#include "sync/blame.h"
#include "util/each.h"

bool
refusal_note_set(const struct round *round, const struct target *target, int vm_id, json_t *note,
                 GError **error)
{
    g_autoptr(json_t) result = target->link->call(
        target->link, "set-refusal", json_pack("{s:i, s:o*}", "vm", vm_id, "note", note),
        deadline_in(round->sync->settings->connect_timeout), error);

    return result != NULL;
}

/* The leader sees the failures of its own changes, but not those of a host's. */
static void
add_failed_ports(struct refusal *refusal, const GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        if (finding->apply_failed) {
            json_array_append_new(refusal->failed_ports, json_text(finding->device));
        }
    }
}

bool
refusal_note_leave(const struct round *round, const struct target *target, const GPtrArray *report)
{
    const struct vm *vm = snapshot_vm(target->snapshot, target->trigger.vm_id);

    if (!vm || !target->link || vm->host_id != target->snapshot->host->id) {
        return false;
    }

    enum refusal_cause cause = blame_report(report);
    const struct finding *picked = blame_pick(report);
    const char *detail =
        picked && picked->detail ? picked->detail : "it was not read back as attached";
    g_autoptr(refusal_t) refusal = refusal_new(vm, cause, picked ? picked->device : NULL, detail);

    if (!refusal) {
        return false;
    }
    refusal->awaits_repin =
        cause == CAUSE_DEVICES || (cause == CAUSE_PARTITION && round->sync->settings->placement);
    if (round->sync->host_program) {
        add_failed_ports(refusal, report);
    }
    return refusal_note_set(round, target, vm->id, refusal_to_json(refusal), NULL) &&
           refusal->awaits_repin;
}

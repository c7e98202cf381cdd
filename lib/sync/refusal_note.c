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

static bool
may_get_other_gpus(const struct settings *settings, const struct vm *vm)
{
    FOR_EACH (struct request, request, vm->requests) {
        if (!request->pinned && pci_is_gpu(request->id)) {
            return settings->placement;
        }
    }
    return false;
}

static char *
describe(const struct finding *finding)
{
    if (!finding || !finding->detail) {
        return g_strdup("a device was not read back as attached");
    }
    if (!finding->device) {
        return g_strdup(finding->detail);
    }
    return g_strdup_printf("%s: %s", finding->device, finding->detail);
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
    g_autofree char *detail = describe(blame_pick(report));
    g_autoptr(refusal_t) refusal = refusal_new(vm, cause, detail);

    if (!refusal) {
        return false;
    }
    refusal->awaits_repin =
        cause == CAUSE_DEVICES ||
        (cause == CAUSE_PARTITION && may_get_other_gpus(round->sync->settings, vm));
    if (round->sync->host_program) {
        add_failed_ports(refusal, report);
    }
    return refusal_note_set(round, target, vm->id, refusal_to_json(refusal), NULL) &&
           refusal->awaits_repin;
}

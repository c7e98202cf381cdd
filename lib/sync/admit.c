#include "sync/admit.h"

#include "model/membership.h"
#include "sync/remarks.h"
#include "sync/undo.h"
#include "util/each.h"

static bool
refuse(const struct target *target, enum refusal_cause cause, const char *reason, GPtrArray *report)
{
    struct finding *finding = report_add(report, NULL, target->snapshot->host, NULL, NULL);

    finding_judge(finding, VERDICT_REFUSED, "%s", reason);
    finding->cause = cause;
    return false;
}

static bool
admit_start(const struct target *target, GPtrArray *report)
{
    const struct snapshot *snapshot = target->snapshot;
    const struct vm *vm = snapshot_vm(snapshot, target->trigger.vm_id);
    g_autoptr(GError) error = NULL;

    /* That the host is out of reach is in the report already. */
    if (!target->link) {
        return false;
    }
    /* The device may be with another VM here by now, which no want of this one would show. */
    if (!vm || vm->host_id != snapshot->host->id || vm_phase(vm) == PHASE_UNPLACED) {
        return refuse(target, CAUSE_STATE, "oned does not have the VM on this host; start it again",
                      report);
    }
    if (target->awaits_devices) {
        return refuse(
            target, CAUSE_DEVICES,
            "it is about to get better devices than OpenNebula picked, and will then start by itself",
            report);
    }
    if (remark_objections(target, report)) {
        return false;
    }
    if (vm_phase(vm) == PHASE_HOT_PLUG && !membership_check_nics(snapshot, vm, &error)) {
        return refuse(target, CAUSE_TENANT, error->message, report);
    }
    remark_claims(target, vm, report);
    return true;
}

/* A VM is served ahead only if its gate would be let on, and then only with its ports.  Whatever
 * stands in its way is for that gate to find and to report. */
static bool
admit_ahead(struct target *target)
{
    const struct facts *facts = target->snapshot->facts;
    const struct vm *vm = snapshot_vm(target->snapshot, target->trigger.vm_id);
    g_autofree char *id = g_strdup_printf("%d", target->trigger.vm_id);
    g_autoptr(GPtrArray) unheard = report_new();

    /* oned shows a refused boot as under way until its driver has ended. */
    if (!target->may_write || !admit_start(target, unheard) || vm_phase(vm) != PHASE_BOOTING ||
        facts_vm_runs(facts, vm->id) || json_object_get(facts->refusals, id)) {
        return false;
    }
    FOR_EACH (struct want, want, target->wants) {
        want->in_scope = want->in_scope && want->kind == DEVICE_NIC;
    }
    /* It has not passed its gate, and is not to be recorded as if it had. */
    target->trigger.event = EVENT_CHANGE;
    return true;
}

bool
target_is_off(const struct target *target)
{
    return target->link && target->snapshot->facts->mode == MODE_OFF;
}

static bool
admit(struct round_host *member, GPtrArray *report)
{
    struct target *target = &member->target;

    if (target_is_off(target) || hook_request_is_abandoned(member->request)) {
        return false;
    }
    if (member->request->is_ahead) {
        return admit_ahead(target);
    }
    if (target->trigger.event == EVENT_START) {
        undo_note_earlier_rounds(target);
        return admit_start(target, report);
    }
    remark_objections(target, report);
    return true;
}

void
admit_targets(struct round *round)
{
    FOR_EACH (struct round_host, member, round->hosts) {
        if (!admit(member, round->report)) {
            g_ptr_array_remove(round->run.targets, &member->target);
        }
    }
}

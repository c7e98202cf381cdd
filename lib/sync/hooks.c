#include "sync/errands.h"

#include "audit/audit.h"
#include "model/membership.h"
#include "one/raft.h"
#include "sync/remarks.h"
#include "util/each.h"

#define SHARED_LOCK_SECONDS 2

/* The device may be with another VM here by now, which no want of this one would show. */
static bool
check_placement(const struct target *target, GPtrArray *report)
{
    const struct host *host = target->snapshot->host;
    const struct vm *vm = snapshot_vm(target->snapshot, target->trigger.vm_id);
    bool is_here = vm && vm->host_id == host->id && vm_phase(vm) != PHASE_UNPLACED;

    if (is_here && !target->awaits_devices) {
        return true;
    }
    finding_judge(
        report_add(report, NULL, host, NULL, NULL), VERDICT_REFUSED, "%s",
        is_here
            ? "it is about to get better devices than OpenNebula picked, and will then start by itself"
            : "oned does not have the VM on this host; start it again");
    return false;
}

static bool
check_nics(const struct target *target, GPtrArray *report)
{
    const struct vm *vm = snapshot_vm(target->snapshot, target->trigger.vm_id);
    g_autoptr(GError) error = NULL;

    if (vm_phase(vm) == PHASE_HOT_PLUG && !membership_check_nics(target->snapshot, vm, &error)) {
        finding_judge(report_add(report, NULL, target->snapshot->host, NULL, NULL), VERDICT_REFUSED,
                      "%s", error->message);
    }
    return !error;
}

static bool
is_off(const struct target *target)
{
    return target->link && target->snapshot->facts->mode == MODE_OFF;
}

/* Whether the planes are to act on it. */
static bool
admit(const struct target *target, GPtrArray *report)
{
    if (is_off(target)) {
        return false;
    }
    if (target->trigger.event != EVENT_START) {
        remark_objections(target, report);
        return true;
    }
    if (!target->link || !check_placement(target, report) || remark_objections(target, report) ||
        !check_nics(target, report)) {
        return false;
    }
    remark_claims(target, snapshot_vm(target->snapshot, target->trigger.vm_id), report);
    return true;
}

static void
keep_targets(struct round *round, bool (*keeps)(const struct target *, GPtrArray *report))
{
    for (guint i = round->run.targets->len; i > 0; i--) {
        if (!keeps(round->run.targets->pdata[i - 1], round->report)) {
            g_ptr_array_remove_index(round->run.targets, i - 1);
        }
    }
}

static bool
concerns(const struct finding *finding, int host_id)
{
    return finding->host_id < 0 || finding->host_id == host_id;
}

static bool
has_succeeded(const struct target *target, const GPtrArray *report)
{
    bool starts = target->trigger.event == EVENT_START;

    FOR_EACH (struct want, want, starts ? target->wants : NULL) {
        if (want->in_scope && (want->intent != INTENT_ATTACH || !want->settled)) {
            return false;
        }
    }
    FOR_EACH (struct finding, finding, starts ? NULL : report) {
        if (concerns(finding, target->snapshot->host->id) && finding_is_obstacle(finding)) {
            return false;
        }
    }
    return true;
}

static bool
needs_undoing(const struct target *target, GPtrArray *report)
{
    return target->trigger.event == EVENT_START && target->may_write &&
           !has_succeeded(target, report);
}

static void
undo(struct round *round)
{
    const struct settings *settings = round->sync->settings;

    FOR_EACH (struct target, target, round->run.targets) {
        FOR_EACH (struct want, want, target->wants) {
            want->in_scope = want->attempted;
            want->settled = false;
            want->intent = want->attempted ? INTENT_PARK : want->intent;
        }
    }
    /* Under the host's lock nobody else can have got these devices, whoever leads by now. */
    round->term = TERM_SOLO;
    round->run.deadline = deadline_in(settings->leaf_timeout + settings->connect_timeout);
    one_set_deadline(round->sync->one, round->run.deadline);
    round_converge(round);
}

static void
audit_refusals(const struct settings *settings, const struct errand *errand, bool enforced)
{
    FOR_EACH (struct finding, finding, errand->report) {
        if (errand->trigger.event == EVENT_START
                ? finding_is_obstacle(finding)
                : finding->verdict == VERDICT_REFUSED && !finding->plane) {
            struct finding record = *finding;

            record.vm_id = errand->trigger.vm_id;
            audit_record(settings, errand->actor, "refusal", enforced ? "refused" : "observed",
                         &record);
        }
    }
}

static const struct target *
find_target(const struct round *round, const struct errand *errand)
{
    FOR_EACH (struct member, member, round->members) {
        if (member->errand == errand) {
            return &member->target;
        }
    }
    return NULL;
}

/* A device takes or refuses a round's changes as a whole, so one that failed proves nothing of any
 * one errand. */
static void
conclude(const struct round *round, struct errand *errand, bool has_company)
{
    const struct target *target = find_target(round, errand);
    bool enforced = !target || !target->link || target_is_enforcing(target);
    bool ok = errand->status == STATUS_OK;
    bool retry = !ok && round->not_leader;

    FOR_EACH (struct finding, finding, round->report) {
        errand->must_go_alone |= has_company && !ok && !retry &&
                                 concerns(finding, errand->host->id) &&
                                 finding->outcome == OUTCOME_FAILED;
    }
    FOR_EACH (struct finding, finding, errand->must_go_alone ? NULL : round->report) {
        if (concerns(finding, errand->host->id)) {
            report_add_copy(errand->report, finding);
        }
    }
    if (!ok && !retry && errand->trigger.event != EVENT_STOP) {
        audit_refusals(round->sync->settings, errand, enforced);
    }
    errand->status = retry ? STATUS_NOT_LEADER : ok || !enforced ? STATUS_OK : STATUS_FAILED;
}

void
errands_run(const struct sync *sync, const GPtrArray *errands, bool shared, deadline_t deadline)
{
    g_autoptr(GPtrArray) report = report_new();

    FOR_EACH (struct errand, errand, errands) {
        errand->must_go_alone = false;
    }

    g_autoptr(round_t) round =
        round_begin_errands(sync, errands, shared ? SHARED_LOCK_SECONDS : 0, deadline, report);

    keep_targets(round, admit);
    if (round->run.targets->len) {
        round_converge(round);
    }
    FOR_EACH (struct errand, errand, errands) {
        const struct target *target = find_target(round, errand);
        bool acted = g_ptr_array_find(round->run.targets, target, NULL);

        errand->status = target && (acted ? has_succeeded(target, report) : is_off(target))
                             ? STATUS_OK
                             : STATUS_FAILED;
    }
    keep_targets(round, needs_undoing);
    if (round->run.targets->len) {
        undo(round);
    }
    FOR_EACH (struct errand, errand, errands) {
        conclude(round, errand, errands->len > 1);
    }
}

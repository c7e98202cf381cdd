#include "sync/hooks.h"

#include "audit/audit.h"
#include "model/membership.h"
#include "one/raft.h"
#include "sync/begin.h"
#include "sync/converge.h"
#include "sync/refusal_note.h"
#include "sync/remarks.h"
#include "util/each.h"

#define SHARED_LOCK_SECONDS 2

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

static bool
is_off(const struct target *target)
{
    return target->link && target->snapshot->facts->mode == MODE_OFF;
}

/* Whether the planes are to act on it. */
static bool
admit(const struct target *target, GPtrArray *report)
{
    if (is_off(target) || hook_request_is_abandoned(((const struct round_host *)target)->request)) {
        return false;
    }
    if (target->trigger.event == EVENT_START) {
        return admit_start(target, report);
    }
    remark_objections(target, report);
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

/* A start needs each of its devices to have been read back as attached. */
static bool
is_all_attached(const struct target *target)
{
    FOR_EACH (struct want, want, target->wants) {
        if (want->in_scope && (want->intent != INTENT_ATTACH || !want->settled)) {
            return false;
        }
    }
    return true;
}

static bool
has_obstacle(const GPtrArray *report, int host_id)
{
    FOR_EACH (struct finding, finding, report) {
        if (concerns(finding, host_id) && finding_is_obstacle(finding)) {
            return true;
        }
    }
    return false;
}

static const struct target *
find_target(const struct round *round, const struct hook_request *request)
{
    FOR_EACH (struct round_host, member, round->hosts) {
        if (member->request == request) {
            return &member->target;
        }
    }
    return NULL;
}

/* To be asked after the planes have run, and before anything is undone. */
static bool
has_succeeded(const struct round *round, const struct hook_request *request)
{
    const struct target *target = find_target(round, request);

    if (!target) {
        return false;
    }
    if (!g_ptr_array_find(round->run.targets, target, NULL)) {
        return is_off(target);
    }
    if (request->trigger.event == EVENT_START) {
        return is_all_attached(target);
    }
    return !has_obstacle(round->report, request->host->id);
}

static bool
needs_undoing(const struct target *target, GPtrArray *report G_GNUC_UNUSED)
{
    return target->trigger.event == EVENT_START && target->may_write && !is_all_attached(target);
}

/* Parks what this round may have attached for its remaining targets. */
static void
undo(struct round *round)
{
    FOR_EACH (struct target, target, round->run.targets) {
        FOR_EACH (struct want, want, target->wants) {
            want->in_scope = want->attempted;
            want->settled = false;
            if (want->attempted) {
                want->intent = INTENT_PARK;
            }
        }
    }
    /* Under the host's lock nobody else can have got these devices, whoever leads by now. */
    round->term = TERM_SOLO;
    round_set_deadline(round, deadline_in(round_extra_seconds(round)));
    converge_round(round);
}

/* A device takes or refuses a round's changes as a whole, so one that failed proves nothing of any
 * one request. */
static bool
has_failed_change(const GPtrArray *report, int host_id)
{
    FOR_EACH (struct finding, finding, report) {
        if (concerns(finding, host_id) && finding->outcome == OUTCOME_FAILED) {
            return true;
        }
    }
    return false;
}

static bool
is_refusal(const struct finding *finding, enum event event)
{
    if (event == EVENT_START) {
        return finding_is_obstacle(finding);
    }
    return event != EVENT_STOP && finding->verdict == VERDICT_REFUSED && !finding->plane;
}

static void
audit_refusals(const struct settings *settings, const struct hook_request *request, bool enforced)
{
    FOR_EACH (struct finding, finding, request->report) {
        if (is_refusal(finding, request->trigger.event)) {
            struct finding record = *finding;

            record.vm_id = request->trigger.vm_id;
            audit_record(settings, request->actor, "refusal", enforced ? "refused" : "observed",
                         &record);
        }
    }
}

/* Gives the request its findings and its final status. */
static void
answer(const struct round *round, struct hook_request *request, bool has_company)
{
    const struct target *target = find_target(round, request);
    /* A host that could not say its mode is taken to enforce. */
    bool enforced = !target || !target->link || target_is_enforcing(target);
    bool failed = request->status != STATUS_OK;

    if (hook_request_is_abandoned(request)) {
        return;
    }
    if (failed && has_company && !round->not_leader &&
        has_failed_change(round->report, request->host->id)) {
        request->must_go_alone = true;
    }
    FOR_EACH (struct finding, finding, round->report) {
        if (!request->must_go_alone && concerns(finding, request->host->id)) {
            report_add_copy(request->report, finding);
        }
    }
    if (!failed) {
        return;
    }
    if (round->not_leader) {
        request->status = STATUS_NOT_LEADER;
        return;
    }
    request->status = enforced ? STATUS_FAILED : STATUS_OK;

    bool is_refused_start =
        target && enforced && request->trigger.event == EVENT_START && !request->must_go_alone;
    bool awaits_repin = is_refused_start && refusal_note_leave(round, target, request->report);

    if (!awaits_repin) {
        audit_refusals(round->sync->settings, request, enforced);
        return;
    }
    /* Its owner is to wait, and not to ask for other GPUs. */
    FOR_EACH (struct finding, finding, request->report) {
        if (finding->cause == CAUSE_PARTITION) {
            finding->cause = CAUSE_DEVICES;
        }
    }
}

void
hooks_serve(const struct sync *sync, const GPtrArray *requests, bool shared, deadline_t deadline)
{
    g_autoptr(GPtrArray) report = report_new();

    FOR_EACH (struct hook_request, request, requests) {
        request->must_go_alone = false;
    }

    g_autoptr(round_t) round =
        begin_for_hooks(sync, requests, shared ? SHARED_LOCK_SECONDS : 0, deadline, report);

    keep_targets(round, admit);
    if (round->run.targets->len) {
        converge_round(round);
    }
    FOR_EACH (struct hook_request, request, requests) {
        request->status = has_succeeded(round, request) ? STATUS_OK : STATUS_FAILED;
    }
    keep_targets(round, needs_undoing);
    if (round->run.targets->len) {
        undo(round);
    }
    FOR_EACH (struct hook_request, request, requests) {
        answer(round, request, requests->len > 1);
    }
}

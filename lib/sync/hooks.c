#include "sync/hooks.h"

#include "audit/audit.h"
#include "sync/admit.h"
#include "sync/begin.h"
#include "sync/cleaning.h"
#include "sync/converge.h"
#include "sync/locks.h"
#include "sync/refusal_note.h"
#include "sync/targets.h"
#include "sync/undo.h"
#include "util/each.h"

/* The time for each answer of a host in a shared round.  The first is about that of an apply. */
#define SHARED_HOST_SECONDS 7
#define AHEAD_HOST_SECONDS 3

static bool
concerns(const struct finding *finding, int host_id)
{
    return finding->host_id < 0 || finding->host_id == host_id;
}

/* A start needs each of its devices to have been read back as attached, or to be withheld. */
static bool
is_all_ready(const struct target *target)
{
    FOR_EACH (struct want, want, target->wants) {
        if (want->in_scope && !want_is_ready(want)) {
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
        return target_is_off(target);
    }
    if (request->trigger.event == EVENT_START) {
        return is_all_ready(target);
    }
    return !has_obstacle(round->report, request->host->id);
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
answer(const struct round *round, struct hook_request *request)
{
    const struct target *target = find_target(round, request);
    /* A host that could not say its mode is taken to enforce. */
    bool enforced = !target || !target->link || target_is_enforcing(target);

    FOR_EACH (struct finding, finding, round->report) {
        if (concerns(finding, request->host->id)) {
            report_add_copy(request->report, finding);
        }
    }
    if (request->status == STATUS_OK) {
        return;
    }
    if (round->not_leader) {
        request->status = STATUS_NOT_LEADER;
        return;
    }
    request->status = enforced ? STATUS_FAILED : STATUS_OK;

    bool is_refused_start = target && enforced && request->trigger.event == EVENT_START;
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

static bool
is_withdrawn(const struct hook_request *request)
{
    return request->note && !g_file_test(request->note, G_FILE_TEST_EXISTS);
}

/* A shared round does not wait for a host.  A hook that has left the queue needs its host's lock to
 * go alone, so it cannot have been answered while we have that. */
static void
drop_stragglers(struct round *round)
{
    for (guint i = round->hosts->len; i > 0; i--) {
        const struct round_host *member = round->hosts->pdata[i - 1];

        if (member->unreachable || member->lock_error || is_withdrawn(member->request)) {
            member->request->must_go_alone = true;
            g_ptr_array_remove_index(round->hosts, i - 1);
        }
    }
}

static void
begin_shared(struct round *round)
{
    FOR_EACH (struct round_host, member, round->hosts) {
        member->patience = member->request->is_ahead ? AHEAD_HOST_SECONDS : SHARED_HOST_SECONDS;
    }
    begin_connect(round);
    locks_take(round, deadline_in(0));
    drop_stragglers(round);
    begin_inspect(round);
    drop_stragglers(round);
}

static void
begin_alone(struct round *round)
{
    begin_connect(round);
    locks_take(round, round->run.deadline);
    locks_give_up(round);
    begin_inspect(round);
}

/* Whether a hook expects its answer from this round. */
static bool
is_due(const struct hook_request *request)
{
    return !request->is_ahead && !request->must_go_alone && !hook_request_is_abandoned(request);
}

/* Whether it has failed at a device that has not had its full time. */
static bool
has_late_device(const struct round *round, const struct hook_request *request)
{
    if (request->status == STATUS_OK || !round->run.patience) {
        return false;
    }
    FOR_EACH (struct finding, finding, round->report) {
        if (concerns(finding, request->host->id) && away_is_late(round->away, finding)) {
            return true;
        }
    }
    return false;
}

/* A shared round waits only if a start does: other events look also at devices that the hooks
 * behind them in the queue do not need. */
static bool
must_wait_for_devices(const struct round *round, const GPtrArray *requests, bool shared)
{
    bool any = false;

    FOR_EACH (struct hook_request, request, requests) {
        if (is_due(request) && !has_late_device(round, request)) {
            return false;
        }
        any |= is_due(request) && (!shared || request->trigger.event == EVENT_START);
    }
    return any;
}

/* A request that has failed goes alone if that may be the shared round's fault, or if the others
 * would have to wait for its undoing. */
static void
send_failures_away(const struct round *round, const GPtrArray *requests)
{
    bool any_succeeded = false;

    FOR_EACH (struct hook_request, request, requests) {
        any_succeeded |= is_due(request) && request->status == STATUS_OK;
    }
    FOR_EACH (struct round_host, member, round->hosts) {
        bool lost_host = member->is_silent || !remote_is_alive(member->remote);
        bool may_be_others_fault =
            requests->len > 1 && has_failed_change(round->report, member->host->id);

        if (member->request->status != STATUS_OK &&
            (lost_host || may_be_others_fault ||
             (any_succeeded && undo_is_needed(&member->target)))) {
            member->request->must_go_alone = true;
        }
    }
}

static void
undo_refused(struct round *round)
{
    g_autoptr(GPtrArray) refused = g_ptr_array_new();

    FOR_EACH (struct round_host, member, round->hosts) {
        if (is_due(member->request) && member->request->status != STATUS_OK &&
            undo_is_needed(&member->target)) {
            g_ptr_array_add(refused, &member->target);
        }
    }
    if (refused->len) {
        undo_starts(round, refused);
    }
}

/* False if no request is answered, because all wait for a device. */
static bool
serve(struct round *round, const GPtrArray *requests, bool shared)
{
    FOR_EACH (struct hook_request, request, requests) {
        round_add_host(round, request->host, request);
    }
    if (shared) {
        begin_shared(round);
    } else {
        begin_alone(round);
    }
    targets_read(round);
    admit_targets(round);
    if (round->run.targets->len) {
        converge_round(round);
        cleaning_tend(round);
    }
    FOR_EACH (struct hook_request, request, requests) {
        request->status = has_succeeded(round, request) ? STATUS_OK : STATUS_FAILED;
    }
    if (!round->not_leader && !deadline_passed(round->run.deadline)) {
        if (shared) {
            send_failures_away(round, requests);
        }
        if (must_wait_for_devices(round, requests, shared)) {
            return false;
        }
        FOR_EACH (struct hook_request, request, requests) {
            request->must_go_alone |= has_late_device(round, request);
        }
    }
    undo_refused(round);
    FOR_EACH (struct hook_request, request, requests) {
        if (is_due(request)) {
            answer(round, request);
        }
    }
    return true;
}

static bool
run_round(const struct sync *sync, const GPtrArray *requests, bool shared, struct away *away,
          int patience, deadline_t deadline)
{
    g_autoptr(GPtrArray) report = report_new();
    g_autoptr(round_t) round = round_new(sync, ACCESS_WRITE, away, deadline, report);

    round->run.patience = patience;
    return serve(round, requests, shared);
}

void
hooks_serve(const struct sync *sync, const GPtrArray *requests, bool shared, deadline_t deadline)
{
    int answer_seconds = sync->settings->connect_timeout;
    g_autoptr(away_t) away = away_new(sync);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();

    FOR_EACH (struct hook_request, request, requests) {
        request->must_go_alone = false;
    }
    if (run_round(sync, requests, shared, away, answer_seconds, deadline)) {
        return;
    }
    FOR_EACH (struct hook_request, request, requests) {
        if (is_due(request)) {
            g_ptr_array_add(waiting, request);
        }
    }
    away_wait(away, sync, deadline);

    /* Even a refusal needs a round: it has to be undone and noted. */
    deadline_t soon = deadline_in(answer_seconds);

    run_round(sync, waiting, shared, away, 0, MAX(deadline, soon));
}

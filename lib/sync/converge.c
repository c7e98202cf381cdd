#include "sync/converge.h"

#include "audit/audit.h"
#include "sync/cleaning.h"
#include "sync/grants.h"
#include "sync/holdings.h"
#include "sync/incidents.h"
#include "sync/rail_planes.h"
#include "sync/revoke.h"
#include "util/each.h"
#include "util/parallel.h"

struct plane_work {
    const struct plane *plane;
    GPtrArray *report;
};

struct grants_work {
    struct target *target;
    deadline_t deadline;
    GPtrArray *report;
};

static void
store_grants_before(void *item, void *settings)
{
    const struct grants_work *work = item;

    cleaning_before_change(work->target, settings, work->deadline, work->report);
    grants_before_change(work->target, work->deadline, work->report);
}

static void
store_grants_after(void *item, void *context G_GNUC_UNUSED)
{
    const struct grants_work *work = item;

    grants_after_change(work->target, work->deadline, work->report);
}

/* Side by side, so that a host that hangs uses up no other's time. */
static void
store_grants(struct round *round, GFunc store, deadline_t deadline)
{
    g_autoptr(GPtrArray) works = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (struct target, target, round->run.targets) {
        struct grants_work work = {target, deadline, report_new()};

        g_ptr_array_add(works, g_memdup2(&work, sizeof work));
    }
    parallel_each(works, round->access >= ACCESS_WRITE ? PARALLEL_CONNECTIONS : 1, store,
                  (void *)round->sync->settings);
    FOR_EACH (struct grants_work, work, works) {
        g_ptr_array_extend_and_steal(round->report, work->report);
    }
}

static void
run_plane(void *item, void *run)
{
    const struct plane_work *work = item;

    work->plane->converge(run, work->report);
}

static void
mark_observed(const struct round *round, struct finding *finding)
{
    FOR_EACH (struct target, target, round->run.targets) {
        if (finding->host_id == target->snapshot->host->id && !target_is_enforcing(target)) {
            finding->observed = true;
        }
    }
    if (finding->observed) {
        finding->new_holder = false;
    }
}

/* A change is recorded in the name of the hook that asked for it. */
static const char *
actor_of(const struct round *round, const struct finding *finding)
{
    FOR_EACH (struct round_host, member, round->hosts) {
        if (member->request && member->host->id == finding->host_id) {
            return member->request->actor;
        }
    }
    return round->sync->actor;
}

static GPtrArray *
run_planes(struct round *round)
{
    g_autoptr(GPtrArray) works = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *report = report_new();

    for (const struct plane *const *plane = round->sync->planes; *plane; plane++) {
        struct plane_work work = {*plane, report_new()};

        g_ptr_array_add(works, g_memdup2(&work, sizeof work));
    }
    parallel_each(works, (int)works->len, run_plane, &round->run);
    FOR_EACH (struct plane_work, work, works) {
        g_ptr_array_extend_and_steal(report, work->report);
    }
    FOR_EACH (struct finding, finding, report) {
        mark_observed(round, finding);
        if (round->access >= ACCESS_WRITE) {
            audit_change(round->sync->settings, actor_of(round, finding), finding);
        }
    }
    incidents_note(round, report);
    away_note(round->away, round->sync, report);
    rail_planes_review(round, report);
    return report;
}

static void
park_suspended(struct round *round, GPtrArray *report)
{
    if (!revoke_select(round->run.targets, round->tenants, report)) {
        return;
    }

    /* A device that hangs may have used up the time. */
    deadline_t extended = deadline_in(round_extra_seconds(round));

    round_set_deadline(round, MAX(round->run.deadline, extended));
    round->run.cloud_wiring = NULL;
    revoke_add_results(report, run_planes(round));
}

void
converge_round(struct round *round)
{
    int answer_seconds = round->sync->settings->connect_timeout;
    deadline_t deadline = round->run.deadline;

    if (round->run.targets->len > 1) {
        deadline = deadline_within(deadline, answer_seconds);
    }
    store_grants(round, store_grants_before, deadline);

    GPtrArray *report = run_planes(round);

    store_grants(round, store_grants_after, deadline_in(answer_seconds));
    park_suspended(round, report);
    holdings_update(round);
    g_ptr_array_extend_and_steal(round->report, report);
}

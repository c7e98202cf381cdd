#include "watch/repairs.h"

#include "jobs/sync.h"
#include "util/each.h"
#include "watch/groups.h"
#include "watch/surveys.h"

int
repairs_count(struct watch *watch, const GPtrArray *report, bool *has_changed)
{
    int failed = 0;

    FOR_EACH (struct finding, finding, report) {
        const char *verdict = verdict_name(finding->verdict);

        if (finding->outcome == OUTCOME_DONE) {
            json_object_set_new(watch->repairs, verdict,
                                json_integer(json_int_at(watch->repairs, verdict, 0) + 1));
            *has_changed = true;
        }
        failed += finding->outcome == OUTCOME_FAILED;
    }
    watch->has_news = true;
    return failed;
}

static void
run_repair(void *pointer)
{
    struct group_work *work = pointer;
    g_auto(watch_access_t) access = {0};

    if (group_work_open(work, &access)) {
        sync_repair(&access.sync, work->hosts, work->report);
    }
}

/* Only a survey says how things are afterwards.  On a host that only observes, the plan stays. */
static void
finish_repair(void *pointer)
{
    struct group_work *work = pointer;
    struct host_group *group = work->group;

    group->repair_round = 0;
    group->failed_changes = repairs_count(work->watch, work->report, &group->has_changed);
    if (group->has_changed || group->failed_changes || !report_has_plan(work->report)) {
        group_need_survey(group, SURVEY_URGENT);
    } else {
        group->is_outdated = false;
    }
    group_work_clear(work);
    g_free(work);
}

static void
start_repair(struct watch *watch, struct host_group *group)
{
    struct group_work *work = g_new(struct group_work, 1);

    *work = group_work_of(watch, group);
    FOR_EACH (struct finding, finding, group->report) {
        report_add_copy(work->report, finding);
    }
    group->repair_round = watch->round.number;
    group->is_outdated = true;
    tasks_start(watch->tasks, run_repair, finish_repair, work);
}

static bool
is_to_be_repaired(const struct host_group *group)
{
    return group->awaits_repair && !group->repair_round;
}

static bool
is_ready(const struct host_group *group)
{
    return is_to_be_repaired(group) && group->is_concluded;
}

/* If oned is wrong, it is wrong about many groups.  The brake has to see their plans together, so
 * a plan waits up to a period for the other surveys of what oned has changed. */
static bool
awaits_other_plans(const struct watch *watch, const GPtrArray *ready)
{
    FOR_EACH (struct host_group, group, ready) {
        if (clock_monotonic() - group->awaits_since >= watch_period(watch)) {
            return false;
        }
    }
    FOR_EACH (struct host_group, group, watch->groups) {
        if (group->oned_has_changed) {
            return true;
        }
    }
    return false;
}

static bool
check_brake(const struct watch *watch, GError **error)
{
    struct job_context context = {.settings = watch->cloud->settings, .actor = watch->actor};
    g_autoptr(GPtrArray) findings = g_ptr_array_new();

    FOR_EACH (struct host_group, group, watch->groups) {
        if (group->report && (!group->oned_has_changed || is_ready(group))) {
            g_ptr_array_extend(findings, group->report, NULL, NULL);
        }
    }
    return sync_check_brake(&context, false, findings, error);
}

static void
set_brake(struct watch *watch, const char *cause)
{
    watch->has_news |= g_strcmp0(watch->brake, cause) != 0;
    g_free(watch->brake);
    watch->brake = g_strdup(cause);
}

void
repairs_step(struct watch *watch)
{
    g_autoptr(GPtrArray) ready = g_ptr_array_new();
    g_autoptr(GError) brake = NULL;
    bool has_plans = false;

    FOR_EACH (struct host_group, group, watch->groups) {
        if (is_ready(group)) {
            g_ptr_array_add(ready, group);
        }
        has_plans |= group->has_plan;
    }
    if (!has_plans) {
        set_brake(watch, NULL);
    }
    /* A leak is shown and put on record before it is closed. */
    if (!ready->len || watch->concluding || awaits_other_plans(watch, ready)) {
        return;
    }
    check_brake(watch, &brake);
    set_brake(watch, brake ? brake->message : NULL);
    FOR_EACH (struct host_group, group, ready) {
        group->may_repair = group->awaits_repair = false;
        if (!brake) {
            start_repair(watch, group);
        }
    }
}

bool
repairs_are_pending(const struct watch *watch)
{
    FOR_EACH (struct host_group, group, watch->groups) {
        if (is_to_be_repaired(group) || group->repair_round == watch->round.number) {
            return true;
        }
    }
    return false;
}

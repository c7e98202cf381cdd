#include "watch/surveys.h"

#include "jobs/prove.h"
#include "util/each.h"
#include "watch/devices.h"
#include "watch/groups.h"

/* How many may run at once.  A change never waits for routine work. */
#define ROUTINE_SURVEYS 2
#define ALL_SURVEYS 6

struct group_survey {
    struct group_work work;
    struct readings *readings;
    GArray *hosts_with_notes;
    struct watch_round round;
    gint64 began;
    guint departures;
    char *oned_digest;
};

struct group_work
group_work_of(struct watch *watch, struct host_group *group)
{
    return (struct group_work){
        .watch = watch,
        .group = g_rc_box_acquire(group),
        .cloud = g_atomic_rc_box_acquire(watch->cloud),
        .actor = watch->actor,
        .hosts = g_ptr_array_ref(group->hosts),
        .away_hosts = devices_list_away(group->devices, true),
        .away_devices = devices_list_away(group->devices, false),
        .report = report_new(),
    };
}

void
group_work_clear(struct group_work *work)
{
    g_ptr_array_unref(work->report);
    g_hash_table_unref(work->away_devices);
    g_hash_table_unref(work->away_hosts);
    g_ptr_array_unref(work->hosts);
    watched_cloud_release(work->cloud);
    group_release(work->group);
}

bool
group_work_open(struct group_work *work, struct watch_access *access)
{
    g_autoptr(GError) error = NULL;

    if (!watch_access_open(access, work->cloud, work->actor, &error)) {
        finding_fail(report_add(work->report, NULL, NULL, NULL, "oned"), error->message);
        return false;
    }
    access->sync.away_hosts = work->away_hosts;
    access->sync.away_devices = work->away_devices;
    return true;
}

static void
run_survey(void *pointer)
{
    struct group_survey *survey = pointer;
    g_auto(watch_access_t) access = {0};

    if (!group_work_open(&survey->work, &access)) {
        return;
    }

    g_autoptr(observation_t) observation = observation_new(NULL, NULL, survey->readings);

    access.sync.wants_evidence = true;
    access.sync.witness = prove_witness;
    access.sync.observation = observation;
    access.sync.hosts_with_notes = survey->hosts_with_notes;
    g_ptr_array_extend_and_steal(survey->work.report,
                                 sync_survey(&access.sync, survey->work.hosts));
}

/* Trouble, or a VM between states, can end without a change that a look would see. */
static bool
is_at_rest(const GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        if (finding->verdict == VERDICT_BUSY) {
            return false;
        }
    }
    return report_status(report) == STATUS_OK && !report_has_plan(report);
}

static void
take_result(struct watch *watch, struct host_group *group, const struct group_survey *survey)
{
    GPtrArray *report = survey->work.report;

    watch->conclusion_is_old = true;
    watch->conclusion_is_urgent |= report_status(report) == STATUS_FAILED;
    g_clear_pointer(&group->report, g_ptr_array_unref);
    group->report = g_ptr_array_ref(report);
    g_clear_pointer(&group->hosts_with_notes, g_array_unref);
    group->hosts_with_notes = g_array_ref(survey->hosts_with_notes);
    group->survey = NULL;
    group->round = survey->round;
    group->reported_departures = survey->departures;
    group->is_concluded = group->is_outdated = false;
    group->has_plan = report_has_plan(report);
    group->needs_another |= !is_at_rest(report);
    group->oned_has_changed = g_strcmp0(survey->oned_digest, group->oned_digest) != 0;
    if (!group->awaits_repair) {
        group->awaits_since = clock_monotonic();
    }
    group->awaits_repair = group->may_repair && group->has_plan;
    if (!group->has_plan) {
        group->failed_changes = 0;
    }
}

static void
finish_survey(void *pointer)
{
    struct group_survey *survey = pointer;

    if (survey->work.group->survey == survey) {
        take_result(survey->work.watch, survey->work.group, survey);
    }
    group_work_clear(&survey->work);
    g_array_unref(survey->hosts_with_notes);
    g_free(survey->oned_digest);
    g_free(survey);
}

static void
start_survey(struct watch *watch, struct host_group *group)
{
    group->survey = g_new(struct group_survey, 1);
    *group->survey = (struct group_survey){
        .work = group_work_of(watch, group),
        .readings = watch->readings,
        .hosts_with_notes = g_array_new(FALSE, FALSE, sizeof(int)),
        .round = watch->round,
        .began = clock_monotonic(),
        .departures = group->departures,
        .oned_digest = g_strdup(group->oned_digest),
    };

    /* The survey may see a passing state, after which the next looks find the same as the last.  So
     * a report is relied on only if nothing had changed before its survey either. */
    group->needs_another = group->has_changed;
    group->has_changed = false;
    group->need = SURVEY_NOT_NEEDED;
    tasks_start(watch->tasks, run_survey, finish_survey, group->survey);
}

static void
reckon_with_looks(struct host_group *group)
{
    guint changes = 0;
    guint departures = 0;

    FOR_EACH (struct watched_device, device, group->devices) {
        changes += device->changes;
        departures += device->departures;
    }
    if (changes != group->changes) {
        group->has_changed = true;
        group_need_survey(group, group->report ? SURVEY_URGENT : SURVEY_ROUTINE);
    }
    /* The survey under way may be waiting for the device that has gone. */
    if (departures != group->departures) {
        group->survey = NULL;
    }
    group->changes = changes;
    group->departures = departures;
}

static bool
awaits_looks(const struct host_group *group)
{
    FOR_EACH (struct watched_device, device, group->devices) {
        if (device_is_pending(device)) {
            return true;
        }
    }
    return false;
}

static int
compare_needs(const void *left, const void *right)
{
    const struct host_group *a = *(struct host_group *const *)left;
    const struct host_group *b = *(struct host_group *const *)right;

    if (a->need != b->need) {
        return (int)b->need - (int)a->need;
    }
    return (a->needed_since > b->needed_since) - (a->needed_since < b->needed_since);
}

/* One that has run for a whole period is stuck on something, and takes no place. */
static int
count_running(const struct watch *watch)
{
    int count = 0;

    FOR_EACH (struct host_group, group, watch->groups) {
        count += group->survey && clock_monotonic() - group->survey->began < watch_period(watch);
    }
    return count;
}

void
surveys_step(struct watch *watch)
{
    g_autoptr(GPtrArray) ready = g_ptr_array_new();

    FOR_EACH (struct host_group, group, watch->groups) {
        reckon_with_looks(group);
        if (group->need == SURVEY_URGENT) {
            FOR_EACH (struct watched_device, device, group->devices) {
                device_hurry(watch, device);
            }
            reckon_with_looks(group);
        }
        if (group->survey || awaits_looks(group)) {
            continue;
        }
        if (group->need == SURVEY_NOT_NEEDED) {
            group->round = watch->round;
        } else {
            g_ptr_array_add(ready, group);
        }
    }

    int running = count_running(watch);

    g_ptr_array_sort(ready, compare_needs);
    FOR_EACH (struct host_group, group, ready) {
        if (running < (group->need == SURVEY_URGENT ? ALL_SURVEYS : ROUTINE_SURVEYS)) {
            start_survey(watch, group);
            running++;
        }
    }
}

#include "watch/watch.h"

#include "util/each.h"
#include "util/ssh_kept.h"
#include "watch/chores.h"
#include "watch/conclusion.h"
#include "watch/devices.h"
#include "watch/groups.h"
#include "watch/repairs.h"
#include "watch/surveys.h"

struct oned_reading {
    struct watch *watch;
    const struct settings *first_settings;
    struct readings *readings;
    struct watched_cloud *former;
    bool begins_period;
    bool reads_all;
    gint64 began;
    struct watched_cloud *cloud;
};

struct watch *
watch_new(const struct settings *settings, const char *actor, struct tasks *tasks)
{
    struct watch watch = {.first_settings = settings,
                          .actor = actor,
                          .tasks = tasks,
                          .readings = readings_new(),
                          .repairs = json_object()};

    return g_memdup2(&watch, sizeof watch);
}

void
watch_forget(struct watch *watch)
{
    if (watch->cloud) {
        ssh_kept_reset(false);
    }
    g_clear_pointer(&watch->groups, g_ptr_array_unref);
    g_clear_pointer(&watch->devices, g_ptr_array_unref);
    g_clear_pointer(&watch->cloud, watched_cloud_release);
    conclusion_drop(watch);
    g_clear_pointer(&watch->brake, g_free);
    watch->oned_reading = NULL;
    watch->full_reading_due = 0;
    watch->checked_round = watch->round.number;
    watch->chores_are_due = watch->wants_another_round = false;
    watch->failed_chores = 0;
}

void
watch_free(struct watch *watch)
{
    watch_forget(watch);
    readings_release(watch->readings);
    json_decref(watch->repairs);
    g_free(watch);
}

static void
read_oned(void *pointer)
{
    struct oned_reading *reading = pointer;

    reading->cloud = watched_cloud_read(reading->former, reading->reads_all,
                                        reading->first_settings, reading->readings);
}

static void
take_cloud(struct watch *watch, struct watched_cloud *cloud)
{
    if (cloud->problem) {
        conclusion_drop(watch);
        watch->has_news = true;
    } else if (!watch->cloud || watch->cloud->findings != cloud->findings) {
        watch->conclusion_is_old = true;
    }
    g_clear_pointer(&watch->cloud, watched_cloud_release);
    watch->cloud = g_atomic_rc_box_acquire(cloud);
}

static void
begin_looks(struct watch *watch, const struct oned_reading *reading)
{
    const struct settings *settings = watch->cloud->settings;
    bool may_repair = reading->begins_period && settings->background_sync == BACKGROUND_REPAIR;

    /* A kept connection would hide that the device no longer lets a hook in. */
    if (reading->reads_all) {
        ssh_kept_reset(true);
        watch->full_reading_due = deadline_in(settings->full_read_interval);
    }
    watch->round = (struct watch_round){watch->round.number + 1, reading->began};
    watch->chores_are_due |= may_repair;
    devices_begin_round(watch);
    groups_begin_round(watch, reading->reads_all);
    FOR_EACH (struct host_group, group, watch->groups) {
        group->may_repair = may_repair;
    }
}

static void
finish_oned_reading(void *pointer)
{
    struct oned_reading *reading = pointer;
    struct watch *watch = reading->watch;

    if (watch->oned_reading == reading) {
        watch->oned_reading = NULL;
        take_cloud(watch, reading->cloud);
        begin_looks(watch, reading);
    }
    g_clear_pointer(&reading->former, watched_cloud_release);
    watched_cloud_release(reading->cloud);
    g_free(reading);
}

void
watch_begin(struct watch *watch, bool begins_period)
{
    if (watch->oned_reading) {
        watch->oned_reading->begins_period |= begins_period;
        return;
    }
    watch->wants_another_round = false;
    watch->oned_reading = g_new(struct oned_reading, 1);
    *watch->oned_reading = (struct oned_reading){
        .watch = watch,
        .first_settings = watch->first_settings,
        .readings = watch->readings,
        .former = watch->cloud ? g_atomic_rc_box_acquire(watch->cloud) : NULL,
        .begins_period = begins_period,
        .reads_all = deadline_passed(watch->full_reading_due),
        .began = clock_monotonic(),
    };
    tasks_start(watch->tasks, read_oned, finish_oned_reading, watch->oned_reading);
}

bool
watch_is_idle(const struct watch *watch)
{
    return !watch->oned_reading && watch->checked_round == watch->round.number;
}

/* The last round that has ended, while oned cannot be read. */
static struct watch_round
step_without_oned(const struct watch *watch)
{
    FOR_EACH (struct watched_device, device, watch->devices) {
        if (device_is_pending(device)) {
            return (struct watch_round){0};
        }
    }
    return watch->round;
}

/* The last round that has ended.  A round waits for its repairs only until the next begins. */
static struct watch_round
step_with_oned(struct watch *watch)
{
    surveys_step(watch);
    repairs_step(watch);
    conclusion_step(watch);
    if (!watch->conclusion) {
        return (struct watch_round){0};
    }
    if (watch->concluded_round.number == watch->round.number &&
        (groups_have_work(watch) || repairs_are_pending(watch) || watch->concluding)) {
        return (struct watch_round){0};
    }
    return watch->concluded_round;
}

struct watch_events
watch_step(struct watch *watch)
{
    struct watch_events events = {0};

    if (!watch->cloud) {
        return events;
    }
    devices_step(watch);

    struct watch_round ended =
        watch->cloud->problem ? step_without_oned(watch) : step_with_oned(watch);

    if (ended.number > watch->checked_round) {
        watch->checked_round = ended.number;
        events.checked_since = ended.began;
        if (watch->chores_are_due && !watch->does_chores && !watch->cloud->problem) {
            chores_start(watch);
        }
    }
    if (watch->wants_another_round && watch_is_idle(watch)) {
        watch_begin(watch, false);
    }
    events.has_news = watch->has_news;
    watch->has_news = false;
    return events;
}

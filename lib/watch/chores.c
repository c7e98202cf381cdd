#include "watch/chores.h"

#include "jobs/sync.h"
#include "tenant/vnet_survey.h"
#include "util/each.h"
#include "watch/devices.h"
#include "watch/repairs.h"

struct running_chores {
    struct watch *watch;
    struct watched_cloud *cloud;
    const char *actor;
    GHashTable *away_hosts;
    GHashTable *away_devices;
    GArray *hosts_with_notes;
    GPtrArray *troubles; /* Of the surveys' findings. */
    GPtrArray *report;
};

static void
run_chores(void *pointer)
{
    struct running_chores *chores = pointer;
    const struct watched_cloud *cloud = chores->cloud;
    g_auto(watch_access_t) access = {0};

    /* The next round meets the same trouble, and tells of it. */
    if (!watch_access_open(&access, cloud, chores->actor, NULL)) {
        return;
    }
    access.sync.away_hosts = chores->away_hosts;
    access.sync.away_devices = chores->away_devices;
    access.sync.hosts_with_notes = chores->hosts_with_notes;
    sync_finish_old_work(&access.context, true, chores->report);
    if (report_has_plan(cloud->findings)) {
        vnet_survey(&access.sync, NULL, true, chores->report);
    }
    sync_tend(&access.context, &access.sync, cloud->hosts, chores->troubles, false, chores->report);
}

static void
finish_chores(void *pointer)
{
    struct running_chores *chores = pointer;
    struct watch *watch = chores->watch;

    watch->does_chores = false;
    watch->failed_chores = repairs_count(watch, chores->report, &watch->wants_another_round);
    watched_cloud_release(chores->cloud);
    g_hash_table_unref(chores->away_hosts);
    g_hash_table_unref(chores->away_devices);
    g_array_unref(chores->hosts_with_notes);
    g_ptr_array_unref(chores->troubles);
    g_ptr_array_unref(chores->report);
    g_free(chores);
}

void
chores_start(struct watch *watch)
{
    struct running_chores *chores = g_new(struct running_chores, 1);

    *chores = (struct running_chores){
        .watch = watch,
        .cloud = g_atomic_rc_box_acquire(watch->cloud),
        .actor = watch->actor,
        .away_hosts = devices_list_away(watch->devices, true),
        .away_devices = devices_list_away(watch->devices, false),
        .hosts_with_notes = g_array_new(FALSE, FALSE, sizeof(int)),
        .troubles = report_new(),
        .report = report_new(),
    };
    FOR_EACH (struct host_group, group, watch->groups) {
        FOR_EACH_VALUE (int, host_id, group->hosts_with_notes) {
            g_array_append_val(chores->hosts_with_notes, *host_id);
        }
        FOR_EACH (struct finding, finding, group->report) {
            if (finding_status(finding) != STATUS_OK) {
                report_add_copy(chores->troubles, finding);
            }
        }
    }
    watch->does_chores = true;
    watch->chores_are_due = false;
    tasks_start(watch->tasks, run_chores, finish_chores, chores);
}

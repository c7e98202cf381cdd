#include "sync/away.h"

#include "util/each.h"
#include "util/parallel.h"

struct device_wait {
    const struct plane *plane;
    const char *name;
    deadline_t deadline;
    GError *error;
};

static void
add_cause(void *name, void *cause, void *table)
{
    g_hash_table_insert(table, g_strdup(name), g_strdup(cause));
}

static GHashTable *
copy_causes(GHashTable *causes)
{
    GHashTable *copy = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    if (causes) {
        g_hash_table_foreach(causes, add_cause, copy);
    }
    return copy;
}

struct away *
away_new(const struct sync *sync)
{
    struct away *away = g_new(struct away, 1);

    *away = (struct away){copy_causes(sync->away_hosts), copy_causes(sync->away_devices),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return away;
}

void
away_free(struct away *away)
{
    g_hash_table_unref(away->hosts);
    g_hash_table_unref(away->devices);
    g_hash_table_unref(away->late);
    g_free(away);
}

void
away_note(struct away *away, const struct sync *sync, const GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        GHashTable *causes = finding->plane ? away->devices : away->hosts;

        if (!finding->silent || g_hash_table_contains(causes, finding->silent)) {
            continue;
        }
        add_cause(finding->silent, finding->silent_cause, causes);
        for (const struct plane *const *plane = sync->planes; *plane; plane++) {
            if ((*plane)->await && g_strcmp0((*plane)->name, finding->plane) == 0) {
                g_hash_table_insert(away->late, g_strdup(finding->silent), (void *)*plane);
            }
        }
    }
}

bool
away_is_late(const struct away *away, const struct finding *finding)
{
    return finding->plane && finding->silent && g_hash_table_contains(away->late, finding->silent);
}

static void
wait_for_device(void *item, void *settings)
{
    struct device_wait *wait = item;

    wait->plane->await(settings, wait->name, wait->deadline, &wait->error);
}

bool
away_wait(struct away *away, const struct sync *sync, deadline_t deadline)
{
    g_autoptr(GPtrArray) waits = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GList) names = g_hash_table_get_keys(away->late);
    bool any_is_ready = false;

    for (const GList *name = names; name; name = name->next) {
        struct device_wait wait = {g_hash_table_lookup(away->late, name->data), name->data,
                                   deadline, NULL};

        g_ptr_array_add(waits, g_memdup2(&wait, sizeof wait));
    }
    parallel_each(waits, PARALLEL_CONNECTIONS, wait_for_device, (void *)sync->settings);
    FOR_EACH (struct device_wait, wait, waits) {
        if (wait->error) {
            add_cause((void *)wait->name, wait->error->message, away->devices);
            g_error_free(wait->error);
        } else {
            g_hash_table_remove(away->devices, wait->name);
            any_is_ready = true;
        }
    }
    g_hash_table_remove_all(away->late);
    return any_is_ready;
}

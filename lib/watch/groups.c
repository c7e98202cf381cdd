#include "watch/groups.h"

#include "planes/planes.h"
#include "util/each.h"
#include "util/parallel.h"
#include "watch/devices.h"

/* The devices of a watch by name. */
struct device_index {
    GHashTable *hosts;
    GHashTable *others;
};

static void
group_clear(void *pointer)
{
    struct host_group *group = pointer;

    g_free(group->key);
    g_ptr_array_unref(group->hosts);
    g_ptr_array_unref(group->devices);
    g_free(group->oned_digest);
    g_clear_pointer(&group->report, g_ptr_array_unref);
    g_clear_pointer(&group->hosts_with_notes, g_array_unref);
}

void
group_release(void *group)
{
    g_rc_box_release_full(group, group_clear);
}

void
group_need_survey(struct host_group *group, enum survey_need need)
{
    if (group->need == SURVEY_NOT_NEEDED) {
        group->needed_since = clock_monotonic();
    }
    group->need = MAX(group->need, need);
}

/* Hosts that share one leaf mostly share them all, so a survey reads each leaf once. */
static const char *
first_far_end(const struct settings *settings, const struct host *host)
{
    const char *first = NULL;

    FOR_EACH (struct wire, wire, host->wires) {
        const char *name = wire_far_end(settings, host, wire);

        if (name && (!first || strcmp(name, first) < 0)) {
            first = name;
        }
    }
    return first ? first : "";
}

static void
add_member(struct host_group *group, GString *key, GHashTable *index, const char *name)
{
    struct watched_device *device = name ? g_hash_table_lookup(index, name) : NULL;

    if (!device) {
        group->has_unwatched_device = true;
    } else if (!g_ptr_array_find(group->devices, device, NULL)) {
        g_ptr_array_add(group->devices, g_rc_box_acquire(device));
        g_string_append_printf(key, " %s", name);
    }
}

static void
add_members(struct host_group *group, const struct settings *settings,
            const struct device_index *index)
{
    GString *key = g_string_new(NULL);

    FOR_EACH (struct host, host, group->hosts) {
        g_string_append_printf(key, " %d", host->id);
        if (!host->bare_metal) {
            add_member(group, key, index->hosts, host->name);
        }
        FOR_EACH (struct wire, wire, host->wires) {
            add_member(group, key, index->others, wire_far_end(settings, host, wire));
        }
    }
    group->key = g_string_free(key, FALSE);
}

static GPtrArray *
divide_hosts(const struct watched_cloud *cloud)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_release);
    g_autoptr(GHashTable) filling = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct host, host, cloud->hosts) {
        const char *far_end = first_far_end(cloud->settings, host);
        struct host_group *group = g_hash_table_lookup(filling, far_end);

        if (!group || group->hosts->len == PARALLEL_CONNECTIONS) {
            group = g_rc_box_new0(struct host_group);
            group->hosts = g_ptr_array_new();
            group->devices = g_ptr_array_new_with_free_func(device_release);
            g_ptr_array_add(groups, group);
            g_hash_table_insert(filling, (void *)far_end, group);
        }
        g_ptr_array_add(group->hosts, host);
    }
    return groups;
}

/* Which fabrics there are decides what a device without wiring is. */
static char *
digest_of(const struct watch *watch, const struct host_group *group)
{
    const struct watched_cloud *cloud = watch->cloud;

    if (!cloud->digests) {
        return NULL;
    }

    g_autoptr(GString) text = g_string_new(cloud->settings_digest);

    g_string_append(text, g_checksum_get_string(cloud->digests->shared));
    FOR_EACH (struct watched_device, device, watch->devices) {
        if (device->watcher) {
            g_string_append_printf(text, " %s", device->name);
        }
    }
    FOR_EACH (struct host, host, group->hosts) {
        g_string_append(text, one_digest_of_host(cloud->digests, host->id));
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

static bool
can_tell_changes(const struct host_group *group)
{
    FOR_EACH (struct watched_device, device, group->devices) {
        if (!device->digest) {
            return false;
        }
    }
    return !group->has_unwatched_device;
}

static void
note_needs(const struct watch *watch, struct host_group *group, bool reads_all)
{
    char *digest = digest_of(watch, group);

    if (!digest || g_strcmp0(digest, group->oned_digest) != 0) {
        group->has_changed = group->oned_has_changed = true;
        group_need_survey(group, SURVEY_ROUTINE);
    }
    g_free(group->oned_digest);
    group->oned_digest = digest;
    if (reads_all || group->needs_another || !can_tell_changes(group)) {
        group_need_survey(group, SURVEY_ROUTINE);
    }
}

/* The one of 'known' with the same members, which gets the hosts of 'fresh'; or else 'fresh'. */
static struct host_group *
keep_known(GHashTable *known, struct host_group *fresh)
{
    struct host_group *group = g_hash_table_lookup(known, fresh->key);

    if (!group) {
        return fresh;
    }
    g_ptr_array_unref(group->hosts);
    group->hosts = g_ptr_array_ref(fresh->hosts);
    return group;
}

void
groups_begin_round(struct watch *watch, bool reads_all)
{
    g_autoptr(GPtrArray) former = watch->groups;
    g_autoptr(GPtrArray) divided = divide_hosts(watch->cloud);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) others = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct watched_device, device, watch->devices) {
        g_hash_table_insert(device->watcher ? others : hosts, device->name, device);
    }
    FOR_EACH (struct host_group, group, former) {
        g_hash_table_insert(known, group->key, group);
    }
    watch->groups = g_ptr_array_new_with_free_func(group_release);
    FOR_EACH (struct host_group, fresh, divided) {
        add_members(fresh, watch->cloud->settings, &(struct device_index){hosts, others});

        struct host_group *group = keep_known(known, fresh);

        note_needs(watch, group, reads_all);
        g_ptr_array_add(watch->groups, g_rc_box_acquire(group));
    }
}

struct watch_round
groups_common_round(const struct watch *watch)
{
    struct watch_round oldest = watch->round;

    FOR_EACH (struct host_group, group, watch->groups) {
        if (group->round.number < oldest.number) {
            oldest = group->round;
        }
    }
    return oldest;
}

bool
groups_have_work(const struct watch *watch)
{
    FOR_EACH (struct host_group, group, watch->groups) {
        if (group->survey || group->need != SURVEY_NOT_NEEDED) {
            return true;
        }
    }
    return groups_common_round(watch).number < watch->round.number;
}

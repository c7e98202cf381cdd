/* Operational data by path, for nvued and 'nv show' alike. */
#include "fake/devices/leaf_private.h"
#include "util/each.h"

struct added_source {
    leaf_state_source *read;
    void *data;
};

void
leaf_state_add_source(struct fake_leaf *leaf, leaf_state_source *source, void *data)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);
    struct added_source added = {source, data};

    g_ptr_array_add(leaf->sources, g_memdup2(&added, sizeof added));
}

void
fake_leaf_set_state(struct fake_leaf *leaf, const char *path, json_t *state)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    if (state) {
        json_object_set_new(leaf->states, path, state);
    } else {
        json_object_del(leaf->states, path);
    }
}

static json_t *
read_own_state(const struct fake_leaf *leaf, const char *path)
{
    if (json_object_get(leaf->states, path)) {
        return json_deep_copy(json_object_get(leaf->states, path));
    }
    if (g_str_equal(path, "system")) {
        return leaf_nvued_system(leaf);
    }
    if (g_str_equal(path, "interface")) {
        return leaf_ports_list(leaf);
    }
    if (g_str_has_suffix(path, "/counters")) {
        return leaf_links_counters(leaf, path);
    }
    if (g_str_has_prefix(path, "interface/")) {
        return leaf_ports_operational(leaf, path + strlen("interface/"));
    }
    return NULL;
}

json_t *
leaf_state_read(const struct fake_leaf *leaf, const char *path, const char *view)
{
    json_t *state = read_own_state(leaf, path);

    FOR_EACH (struct added_source, source, leaf->sources) {
        source->read(leaf, path, view, &state, source->data);
    }
    return state;
}

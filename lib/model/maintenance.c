#include "model/maintenance.h"

#include "model/rails.h"
#include "util/each.h"

void
maintenance_free(void *pointer)
{
    struct maintenance *maintenance = pointer;

    if (maintenance) {
        g_free(maintenance->leaf);
        g_free(maintenance->port);
        g_clear_pointer(&maintenance->confirmed, g_hash_table_unref);
        g_free(maintenance->since);
        g_free(maintenance->actor);
        g_free(maintenance->reason);
        g_free(maintenance);
    }
}

bool
maintenance_covers(const struct maintenance *maintenance, int host_id, const struct wire *wire)
{
    if (maintenance->host_id >= 0) {
        return maintenance->host_id == host_id;
    }
    return wire && maintenance->leaf && g_strcmp0(maintenance->leaf, wire->switch_name) == 0 &&
           (!maintenance->port || g_strcmp0(maintenance->port, wire->switch_port) == 0);
}

const struct maintenance *
maintenance_find(const GPtrArray *all, int host_id, const struct wire *wire)
{
    FOR_EACH (struct maintenance, maintenance, all) {
        if (maintenance_covers(maintenance, host_id, wire)) {
            return maintenance;
        }
    }
    return NULL;
}

bool
maintenance_is_of_plane(const struct maintenance *maintenance, const GPtrArray *wires,
                        const struct wire *wire)
{
    return maintenance->confirmed && wire && wire_count_rail_planes(wires, wire) > 1 &&
           wire_rail_plane(wires, wire) == maintenance->rail_plane;
}

const struct maintenance *
maintenance_find_rail_plane(const GPtrArray *all, const GPtrArray *wires, const struct wire *wire)
{
    FOR_EACH (struct maintenance, maintenance, all) {
        if (maintenance_is_of_plane(maintenance, wires, wire)) {
            return maintenance;
        }
    }
    return NULL;
}

GHashTable *
maintenance_confirmed_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

int
maintenance_confirmed(const struct maintenance *maintenance, const struct wire *wire)
{
    void *selector = NULL;

    if (wire->key &&
        g_hash_table_lookup_extended(maintenance->confirmed, wire->key, NULL, &selector)) {
        return GPOINTER_TO_INT(selector);
    }
    return -1;
}

bool
maintenance_vouches(const struct maintenance *maintenance, const struct wire *wire, int selector)
{
    int confirmed = maintenance_confirmed(maintenance, wire);

    return confirmed == 0 || confirmed == selector;
}

bool
maintenance_same_place(const struct maintenance *a, const struct maintenance *b)
{
    if (a->confirmed || b->confirmed) {
        return a->confirmed && b->confirmed && a->rail_plane == b->rail_plane;
    }
    return a->host_id == b->host_id && g_strcmp0(a->leaf, b->leaf) == 0 &&
           g_strcmp0(a->port, b->port) == 0;
}

char *
maintenance_place(const struct maintenance *maintenance)
{
    if (maintenance->host_id >= 0) {
        return g_strdup_printf("host %d", maintenance->host_id);
    }
    if (maintenance->confirmed) {
        return g_strdup_printf("plane %d", maintenance->rail_plane);
    }
    return g_strjoin(" ", maintenance->port ? "port" : "leaf", maintenance->leaf, maintenance->port,
                     NULL);
}

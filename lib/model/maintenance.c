#include "model/maintenance.h"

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
    return wire && g_strcmp0(maintenance->leaf, wire->switch_name) == 0 &&
           (!maintenance->port || g_strcmp0(maintenance->port, wire->switch_port) == 0);
}

bool
maintenance_same_place(const struct maintenance *a, const struct maintenance *b)
{
    return a->host_id == b->host_id && g_strcmp0(a->leaf, b->leaf) == 0 &&
           g_strcmp0(a->port, b->port) == 0;
}

char *
maintenance_place(const struct maintenance *maintenance)
{
    if (maintenance->host_id >= 0) {
        return g_strdup_printf("host %d", maintenance->host_id);
    }
    return g_strjoin(" ", maintenance->port ? "port" : "leaf", maintenance->leaf, maintenance->port,
                     NULL);
}

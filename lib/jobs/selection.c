#include "jobs/selection.h"

#include "one/objects.h"
#include "util/each.h"
#include "util/text.h"

bool
selection_is_whole_cloud(const struct host_selection *selection)
{
    return !selection->hosts && !selection->clusters;
}

GPtrArray *
selection_read_all(const struct job_context *context, GError **error)
{
    if (!context->one) {
        g_propagate_error(error, g_error_copy(context->no_oned));
        return NULL;
    }
    return one_read_hosts(context->one, error);
}

static bool
pick_host(const GPtrArray *hosts, const char *id_or_name, GHashTable *picked, GError **error)
{
    int id = -1;
    bool by_id = text_to_int(id_or_name, 0, G_MAXINT, &id);

    FOR_EACH (struct host, host, hosts) {
        if (by_id ? host->id == id : g_str_equal(host->name, id_or_name)) {
            g_hash_table_add(picked, host);
            return true;
        }
    }
    return fail(error, ERROR_USAGE, "there is no host '%s'; see 'onehost list'", id_or_name);
}

/* With a negative id, all clusters. */
static void
pick_cluster(const GPtrArray *hosts, int id, bool with_offline, GHashTable *picked)
{
    FOR_EACH (struct host, host, hosts) {
        if ((id < 0 || host->cluster_id == id) &&
            (with_offline || !host->offline || host->bare_metal)) {
            g_hash_table_add(picked, host);
        }
    }
}

static bool
narrow(const struct job_context *context, const struct host_selection *selection, GPtrArray *hosts,
       bool with_offline, GError **error)
{
    g_autoptr(GHashTable) picked = g_hash_table_new(NULL, NULL);

    for (char **name = selection->hosts; name && *name; name++) {
        if (!pick_host(hosts, *name, picked, error)) {
            return false;
        }
    }
    for (char **name = selection->clusters; name && *name; name++) {
        int id = -1;

        if (!one_find(context->one, ONE_CLUSTER, *name, &id, error)) {
            return false;
        }
        pick_cluster(hosts, id, with_offline, picked);
    }
    if (selection_is_whole_cloud(selection)) {
        pick_cluster(hosts, -1, with_offline, picked);
    }
    for (guint i = hosts->len; i > 0; i--) {
        if (!g_hash_table_contains(picked, hosts->pdata[i - 1])) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    if (!hosts->len) {
        return fail(error, ERROR_USAGE, "that selects no host%s; see 'onehost list'",
                    with_offline ? "" : " that is online");
    }
    return true;
}

bool
selection_narrow(const struct job_context *context, const struct host_selection *selection,
                 GPtrArray *hosts, GError **error)
{
    return narrow(context, selection, hosts, false, error);
}

bool
selection_narrow_with_offline(const struct job_context *context,
                              const struct host_selection *selection, GPtrArray *hosts,
                              GError **error)
{
    return narrow(context, selection, hosts, true, error);
}

bool
selection_keep_fabric_hosts(GPtrArray *hosts, GError **error)
{
    for (guint i = hosts->len; i > 0; i--) {
        const struct host *host = hosts->pdata[i - 1];

        if (!host->devices->len && !host->wires->len && !host->written->len && !host->unreadable &&
            !host->bad_rows->len) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    if (!hosts->len) {
        return fail(
            error, ERROR_UNKNOWN,
            "no selected host has PCI devices or SPX_NIC wiring; set the PCI probe's filter, and add the wiring with 'onefabric wiring import'");
    }
    return true;
}

GPtrArray *
selection_hosts(const struct job_context *context, const struct host_selection *selection,
                GError **error)
{
    g_autoptr(GPtrArray) hosts = selection_read_all(context, error);

    if (!hosts || !selection_narrow(context, selection, hosts, error)) {
        return NULL;
    }
    return g_steal_pointer(&hosts);
}

bool
selection_keep_hypervisors(GPtrArray *hosts, GError **error)
{
    for (guint i = hosts->len; i > 0; i--) {
        if (((struct host *)hosts->pdata[i - 1])->bare_metal) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    if (!hosts->len) {
        return fail(error, ERROR_USAGE,
                    "that selects only bare-metal servers, where nothing of ours runs");
    }
    return true;
}

GPtrArray *
selection_hypervisors(const struct job_context *context, const struct host_selection *selection,
                      GError **error)
{
    g_autoptr(GPtrArray) hosts = selection_hosts(context, selection, error);

    if (!hosts || !selection_keep_hypervisors(hosts, error)) {
        return NULL;
    }
    return g_steal_pointer(&hosts);
}

GPtrArray *
selection_leaves(const GPtrArray *hosts, char *const *named, GError **error)
{
    g_autoptr(GPtrArray) leaves = hosts_leaves(hosts);

    for (; named && *named; named++) {
        g_autofree char *address = wiring_canonical_leaf(*named);

        if (!address) {
            error_set(error, ERROR_USAGE, "'%s' is not an IP address; give the leaf's SPX_LEAF_IP",
                      *named);
            return NULL;
        }
        if (!g_ptr_array_find_with_equal_func(leaves, address, g_str_equal, NULL)) {
            g_ptr_array_add(leaves, g_steal_pointer(&address));
        }
    }
    return g_steal_pointer(&leaves);
}

#include "command.h"

#include <stdio.h>

#include "one/objects.h"
#include "util/each.h"
#include "util/table.h"
#include "util/text.h"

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
pick_cluster(const GPtrArray *hosts, int id, GHashTable *picked)
{
    FOR_EACH (struct host, host, hosts) {
        if ((id < 0 || host->cluster_id == id) && !host->offline) {
            g_hash_table_add(picked, host);
        }
    }
}

bool
narrow_hosts(const struct context *context, GPtrArray *hosts, GError **error)
{
    const struct options *options = &context->options;
    g_autoptr(GHashTable) picked = g_hash_table_new(NULL, NULL);

    for (char **name = options->hosts; name && *name; name++) {
        if (!pick_host(hosts, *name, picked, error)) {
            return false;
        }
    }
    for (char **name = options->clusters; name && *name; name++) {
        int id = -1;

        if (!one_find(context->one, ONE_CLUSTER, *name, &id, error)) {
            return false;
        }
        pick_cluster(hosts, id, picked);
    }
    if (!options->hosts && !options->clusters) {
        pick_cluster(hosts, -1, picked);
    }
    for (guint i = hosts->len; i > 0; i--) {
        if (!g_hash_table_contains(picked, hosts->pdata[i - 1])) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    return hosts->len ||
           fail(error, ERROR_USAGE, "that selects no host that is online; see 'onehost list'");
}

GPtrArray *
select_hosts(const struct context *context, GError **error)
{
    if (!context->one) {
        g_propagate_error(error, g_error_copy(context->no_oned));
        return NULL;
    }

    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);

    return hosts && narrow_hosts(context, hosts, error) ? g_steal_pointer(&hosts) : NULL;
}

bool
keep_fabric_hosts(GPtrArray *hosts, GError **error)
{
    for (guint i = hosts->len; i > 0; i--) {
        const struct host *host = hosts->pdata[i - 1];

        if (!host->devices->len && !host->wires->len && !host->bad_rows->len) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    return hosts->len ||
           fail(
               error, ERROR_UNKNOWN,
               "no selected host has PCI devices or SPX_NIC wiring; set the PCI probe's filter, and add the wiring with 'onehost update'");
}

GPtrArray *
select_fabric_hosts(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) hosts = select_hosts(context, error);

    return hosts && keep_fabric_hosts(hosts, error) ? g_steal_pointer(&hosts) : NULL;
}

void
print_rows(const struct context *context, const char *name, json_t *rows,
           const char *const *columns)
{
    if (context->options.json) {
        print_json(json_pack("{s:O}", name, rows));
    } else if (context->options.csv) {
        table_print_csv(rows, columns);
    } else {
        table_print(rows, columns);
    }
}

void
print_json(json_t *object)
{
    json_dumpf(object, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(object);
}

enum exit_status
worse_status(enum exit_status a, enum exit_status b)
{
    return a == STATUS_FAILED || b == STATUS_OK ? a : b;
}

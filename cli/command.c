#include "command.h"

#include <stdio.h>
#include <unistd.h>

#include "one/objects.h"
#include "planes/planes.h"
#include "util/each.h"
#include "util/table.h"
#include "util/text.h"

struct sync
command_sync_of(const struct context *context)
{
    return (struct sync){.settings = context->settings,
                         .planes = all_planes,
                         .one = context->one,
                         .actor = context->actor};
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
narrow(const struct context *context, GPtrArray *hosts, bool with_offline, GError **error)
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
        pick_cluster(hosts, id, with_offline, picked);
    }
    if (!options->hosts && !options->clusters) {
        pick_cluster(hosts, -1, with_offline, picked);
    }
    for (guint i = hosts->len; i > 0; i--) {
        if (!g_hash_table_contains(picked, hosts->pdata[i - 1])) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    return hosts->len || fail(error, ERROR_USAGE, "that selects no host%s; see 'onehost list'",
                              with_offline ? "" : " that is online");
}

bool
narrow_hosts(const struct context *context, GPtrArray *hosts, GError **error)
{
    return narrow(context, hosts, false, error);
}

bool
narrow_all_hosts(const struct context *context, GPtrArray *hosts, GError **error)
{
    return narrow(context, hosts, true, error);
}

GPtrArray *
read_all_hosts(const struct context *context, GError **error)
{
    if (!context->one) {
        g_propagate_error(error, g_error_copy(context->no_oned));
        return NULL;
    }

    return one_read_hosts(context->one, error);
}

GPtrArray *
select_leaves(const struct context *context, const GPtrArray *hosts, bool also_wired,
              GError **error)
{
    char **named = context->options.leaves;
    g_autoptr(GPtrArray) leaves = hosts_leaves(!named || also_wired ? hosts : NULL);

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

bool
can_ask_operator(const struct context *context)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !context->options.json &&
           !context->options.csv;
}

bool
operator_agrees(const struct context *context, const char *deed)
{
    char answer[16];

    if (context->options.yes || !can_ask_operator(context)) {
        return context->options.yes;
    }
    printf("\nThis %s. Go on? [y/N] ", deed);
    fflush(stdout);
    return fgets(answer, sizeof answer, stdin) && text_matches("(?i)y(es)?\\s*", answer);
}

void
print_summary(const struct context *context, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *line = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    if (!context->options.json && !context->options.csv) {
        puts(line);
    }
}

GPtrArray *
select_hosts(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) hosts = read_all_hosts(context, error);

    return hosts && narrow_hosts(context, hosts, error) ? g_steal_pointer(&hosts) : NULL;
}

GPtrArray *
select_hypervisors(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) hosts = select_hosts(context, error);

    for (guint i = hosts ? hosts->len : 0; i > 0; i--) {
        if (((struct host *)hosts->pdata[i - 1])->bare_metal) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    return hosts && (hosts->len ||
                     fail(error, ERROR_USAGE,
                          "that selects only bare-metal servers, where nothing of ours runs"))
               ? g_steal_pointer(&hosts)
               : NULL;
}

bool
keep_fabric_hosts(GPtrArray *hosts, GError **error)
{
    for (guint i = hosts->len; i > 0; i--) {
        const struct host *host = hosts->pdata[i - 1];

        if (!host->devices->len && !host->wires->len && !host->written->len && !host->unreadable &&
            !host->bad_rows->len) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    return hosts->len ||
           fail(
               error, ERROR_UNKNOWN,
               "no selected host has PCI devices or SPX_NIC wiring; set the PCI probe's filter, and add the wiring with 'onefabric wiring import'");
}

GPtrArray *
select_fabric_hosts(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) hosts = select_hypervisors(context, error);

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

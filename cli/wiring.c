/* wiring import, approve, export, discover and remove. */
#include <stdio.h>
#include <unistd.h>

#include "cabling/apply.h"
#include "cabling/approve.h"
#include "cabling/discover.h"
#include "cabling/guids.h"
#include "cabling/lift.h"
#include "cabling/sheet.h"
#include "command.h"
#include "one/hosts.h"
#include "one/objects.h"
#include "util/each.h"
#include "util/file.h"
#include "util/table.h"
#include "util/text.h"

#define MAX_COMPLAINTS 50

static void
complain(const char *kind, const GPtrArray *texts)
{
    for (guint i = 0; i < MIN(texts->len, MAX_COMPLAINTS); i++) {
        g_autofree char *line = text_one_line(texts->pdata[i]);

        fprintf(stderr, "onefabric: %s%s\n", kind, line);
    }
    if (texts->len > MAX_COMPLAINTS) {
        fprintf(stderr, "onefabric: %sand %u more\n", kind, texts->len - MAX_COMPLAINTS);
    }
}

static enum exit_status
run_locked(const struct context *context, command_fn *change, GError **error)
{
    if (context->options.dry_run) {
        return change(context, error);
    }

    struct sync sync = command_sync_of(context);
    int lock = cabling_lock(&sync, error);

    if (lock < 0) {
        return STATUS_FAILED;
    }

    enum exit_status status = change(context, error);

    close(lock);
    return status;
}

/* 'wiring' is that of the whole cloud.  Without a 'question', the operator is asked only before
 * ports are parked. */
static enum exit_status
carry_out(const struct context *context, const struct cabling_plan *plan, GHashTable *wiring,
          const char *question, GError **error)
{
    struct sync sync = command_sync_of(context);

    sync.cloud_wiring = wiring;

    if (plan->problems->len) {
        complain("", plan->problems);
        error_set(error, ERROR_FAILED, "nothing was written; correct %u row(s)",
                  plan->problems->len);
        return STATUS_FAILED;
    }
    complain("warning: ", plan->warnings);
    print_rows(context, "changes", plan->changes,
               (const char *[]){"change", "host", "device", "before", "after", NULL});
    FOR_EACH (struct rewiring, rewiring, plan->rewirings) {
        if (!question && rewiring->released->len) {
            question = "parks the old ports of these rows";
        }
    }
    if (!context->options.dry_run) {
        if (question && plan->rewirings->len && !operator_agrees(context, question)) {
            error_set(error, ERROR_FAILED,
                      "no row was written: rows would change or go; check them, then add --yes");
            return STATUS_FAILED;
        }
        if (!cabling_apply(&sync, plan, context->options.force, error)) {
            return STATUS_FAILED;
        }
    }
    print_summary(context, "%zu row(s) %s on %u host(s).", json_array_size(plan->changes),
                  context->options.dry_run ? "would change" : "changed", plan->rewirings->len);
    return STATUS_OK;
}

static GPtrArray *
read_rows(const struct context *context, GError **error)
{
    const char *path = context->arguments[0];
    char **hosts = context->options.hosts;
    const char *host = hosts ? hosts[0] : NULL;

    if (!path == !context->options.templates || (hosts && hosts[1])) {
        error_set(error, ERROR_USAGE, "give a file or --templates, and at most one --host");
        return NULL;
    }
    if (!path) {
        return lift_from_oned(context->one, host, error);
    }

    g_autofree char *text = file_read_argument(path, SHEET_MAX_BYTES, error);
    GPtrArray *rows = !text                   ? NULL
                      : lift_recognises(text) ? lift_from_text(text, host, error)
                                              : sheet_read(text, host, error);

    if (text && !rows) {
        g_prefix_error(error, "%s: ", path);
    }
    return rows;
}

static const struct host *
find_host(const GPtrArray *hosts, const char *name)
{
    int id = -1;

    FOR_EACH (struct host, host, hosts) {
        if (g_ascii_strcasecmp(host->name, name) == 0 ||
            (text_to_int(name, 0, G_MAXINT, &id) && id == host->id)) {
            return host;
        }
    }
    return NULL;
}

/* They first join 'hosts' in name only, so that a sheet with faults registers none. */
static bool
register_servers(const struct context *context, const GPtrArray *rows, GPtrArray **hosts,
                 GError **error)
{
    const struct options *options = &context->options;
    guint known = (*hosts)->len;
    int last_id = ((struct host *)(*hosts)->pdata[known - 1])->id;
    int cluster_id = 0;

    if (options->clusters &&
        !one_find(context->one, ONE_CLUSTER, options->clusters[0], &cluster_id, error)) {
        return false;
    }
    FOR_EACH (struct row, row, rows) {
        const char *name = row->cells[COLUMN_HOST];

        if (text_matches("[[:alpha:]][\\w.-]{0,127}", name) && !find_host(*hosts, name)) {
            struct host *server = host_new(++last_id, name);

            server->cluster_id = cluster_id;
            g_ptr_array_add(*hosts, server);
        }
    }

    g_autoptr(cabling_plan_t) trial = cabling_plan_import(*hosts, rows, options->replace);

    if (trial->problems->len || options->dry_run) {
        return true;
    }
    for (guint i = known; i < (*hosts)->len; i++) {
        if (!one_add_bare_metal(context->one, ((struct host *)(*hosts)->pdata[i])->name, cluster_id,
                                error)) {
            return false;
        }
    }
    g_ptr_array_unref(*hosts);
    *hosts = one_read_hosts(context->one, error);
    return *hosts != NULL;
}

/* With a column of hosts, --host would narrow nothing. */
static bool
check_one_host(const struct context *context, const GPtrArray *hosts, const GPtrArray *rows,
               GError **error)
{
    const char *named = context->options.hosts ? context->options.hosts[0] : NULL;

    if (!named || !context->arguments[0]) {
        return true;
    }
    FOR_EACH (struct row, row, rows) {
        const char *name = row->cells[COLUMN_HOST];

        if (name && find_host(hosts, name) != find_host(hosts, named)) {
            return fail(error, ERROR_USAGE, "the file names host %.60s, so it goes without --host",
                        name);
        }
    }
    return true;
}

static enum exit_status
import_rows(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) rows = read_rows(context, error);
    g_autoptr(GPtrArray) hosts = rows ? one_read_hosts(context->one, error) : NULL;

    if (!hosts || !check_one_host(context, hosts, rows, error) ||
        (context->options.bare_metal && !register_servers(context, rows, &hosts, error))) {
        return STATUS_FAILED;
    }

    g_autoptr(GHashTable) wiring = hosts_wiring(hosts);
    g_autoptr(cabling_plan_t) plan = cabling_plan_import(hosts, rows, context->options.replace);

    return carry_out(context, plan, wiring, NULL, error);
}

enum exit_status
command_wiring_import(const struct context *context, GError **error)
{
    if (context->options.clusters && !context->options.bare_metal) {
        error_set(error, ERROR_USAGE,
                  "--cluster is where --bare-metal registers servers, and goes only with it");
        return STATUS_USAGE;
    }
    return run_locked(context, import_rows, error);
}

static enum exit_status
approve_rows(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();

    if (!hosts) {
        return STATUS_FAILED;
    }
    g_ptr_array_extend(chosen, hosts, NULL, NULL);
    if (!narrow_all_hosts(context, chosen, error)) {
        return STATUS_FAILED;
    }

    g_autoptr(GHashTable) wiring = hosts_wiring(hosts);
    g_autoptr(cabling_plan_t) plan = cabling_plan_approval(hosts, chosen);

    return carry_out(context, plan, wiring,
                     "approves these rows, which a host can have written itself", error);
}

enum exit_status
command_wiring_approve(const struct context *context, GError **error)
{
    return run_locked(context, approve_rows, error);
}

struct choice {
    const char *device;
    char *leaf;
    char *port;
};

static bool
is_chosen(const struct wire *wire, const void *context)
{
    const struct choice *choice = context;
    pci_address_t address = 0;

    return (!choice->device || (pci_parse(choice->device, &address) && address == wire->address)) &&
           (!choice->leaf || g_strcmp0(choice->leaf, wire->leaf) == 0) &&
           (!choice->port || g_strcmp0(choice->port, wire->port) == 0);
}

static enum exit_status
remove_rows(const struct context *context, GError **error)
{
    const struct options *options = &context->options;
    g_autofree char *leaf = options->leaf ? wiring_canonical_leaf(options->leaf) : NULL;
    g_autofree char *port = options->port ? wiring_canonical_port(options->port) : NULL;

    if ((!options->hosts && !leaf) || !leaf != !options->leaf || !port != !options->port) {
        error_set(error, ERROR_USAGE,
                  "give --host, or --leaf with its address; --device and --port narrow that");
        return STATUS_USAGE;
    }

    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);
    g_autoptr(GHashTable) wiring = hosts_wiring(hosts);

    if (!hosts || (options->hosts && !narrow_hosts(context, hosts, error))) {
        return STATUS_FAILED;
    }

    g_autoptr(cabling_plan_t) plan =
        cabling_plan_removal(hosts, is_chosen, &(struct choice){options->device, leaf, port});

    if (!plan->rewirings->len) {
        error_set(error, ERROR_FAILED, "no row matches; see 'onefabric wiring export'");
        return STATUS_FAILED;
    }
    return carry_out(context, plan, wiring, NULL, error);
}

enum exit_status
command_wiring_remove(const struct context *context, GError **error)
{
    return run_locked(context, remove_rows, error);
}

enum exit_status
command_wiring_export(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);
    g_autoptr(json_t) rows = json_array();
    bool only_east_west = true;

    if (!hosts || !narrow_all_hosts(context, hosts, error)) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            json_array_append_new(
                rows,
                json_pack("{s:o, s:s, s:o, s:o, s:o, s:s, s:o, s:o}", "host", json_text(host->name),
                          "pci_address", pci_format(wire->address).text, "nic_ip",
                          json_text(wire->spelt.nic_ip), "leaf_ip", json_text(wire->spelt.leaf),
                          "leaf_port", json_text(wire->spelt.port), "role", role_names[wire->role],
                          "guid", json_text(wire->spelt.guid), "peer", json_text(wire->peer)));
            only_east_west &= wire->role == ROLE_EAST_WEST;
        }
    }
    if (context->options.json) {
        print_rows(context, "wiring", rows, NULL);
    } else {
        table_print_csv(rows,
                        (const char *[]){"host", "pci_address", "nic_ip", "leaf_ip", "leaf_port",
                                         only_east_west ? NULL : "role", "guid", "peer", NULL});
    }
    return STATUS_OK;
}

static bool
import_guids(const struct sync *sync, const GPtrArray *rows, GError **error)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(sync->one, error);

    if (!hosts) {
        return false;
    }

    g_autoptr(cabling_plan_t) plan = cabling_plan_import(hosts, rows, false);

    complain("", plan->problems);
    if (plan->problems->len) {
        return fail(error, ERROR_FAILED, "nothing was written");
    }
    return cabling_apply(sync, plan, false, error);
}

/* Only from a host's own sysfs, where no tenant has a say. */
static bool
record_new_guids(const struct context *context, const json_t *found, GError **error)
{
    g_autoptr(GPtrArray) rows = rows_new();
    struct sync sync = command_sync_of(context);
    size_t index = 0;
    json_t *port = NULL;

    json_array_foreach (found, index, port) {
        if (g_str_equal(json_text_at(port, "status"), "new")) {
            rows_add(
                rows, g_strdup(json_text_at(port, "guid")),
                (const char *[COLUMN_COUNT]){[COLUMN_HOST] = json_text_at(port, "host"),
                                             [COLUMN_DEVICE] = json_text_at(port, "pci_address"),
                                             [COLUMN_GUID] = json_text_at(port, "guid"),
                                             [COLUMN_PEER] = json_text_at(port, "peer")});
        }
    }
    if (!rows->len || !operator_agrees(context, "records the new InfiniBand ports")) {
        return true;
    }

    int lock = cabling_lock(&sync, error);

    if (lock < 0) {
        return false;
    }

    bool ok = import_guids(&sync, rows, error);

    close(lock);
    if (ok) {
        print_summary(context, "%u InfiniBand port(s) recorded.", rows->len);
    }
    return ok;
}

enum exit_status
command_wiring_discover(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);
    g_autoptr(GPtrArray) leaves = hosts ? select_leaves(context, hosts, false, error) : NULL;
    enum exit_status status = STATUS_OK;
    size_t index = 0;
    json_t *row = NULL;

    bool with_guids = context->settings->fabrics->len && !context->options.leaves;

    if (!leaves ||
        !(leaves->len || with_guids ||
          fail(error, ERROR_USAGE, "no host is wired yet; name the leaves with --leaf"))) {
        return STATUS_FAILED;
    }

    g_autoptr(json_t) rows = cabling_discover(context->settings, hosts, leaves);
    g_autoptr(json_t) guids =
        with_guids ? cabling_discover_guids(context->settings, hosts) : json_array();

    json_array_extend(rows, guids);
    print_rows(context, "ports", rows,
               (const char *[]){"host", "pci_address", "nic_ip", "leaf_ip", "leaf_port", "status",
                                "detail", with_guids ? "guid" : NULL, "peer", NULL});
    if (!record_new_guids(context, guids, error)) {
        return STATUS_FAILED;
    }
    json_array_foreach (rows, index, row) {
        const char *found = json_text_at(row, "status");

        status = worse_status(status, g_str_equal(found, "miscabled") ? STATUS_FAILED
                                      : g_str_equal(found, "unknown") ? STATUS_UNKNOWN
                                                                      : STATUS_OK);
    }
    return status;
}

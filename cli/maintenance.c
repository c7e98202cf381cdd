/* maintenance start, end and list. */
#include <stdio.h>

#include "audit/audit.h"
#include "audit/query.h"
#include "fanout.h"
#include "one/documents.h"
#include "one/maintenance.h"
#include "one/objects.h"
#include "planes/planes.h"
#include "sync/sync.h"
#include "util/clock.h"
#include "util/each.h"
#include "util/text.h"

static bool
read_leaf_and_port(const struct options *options, struct maintenance *place, GError **error)
{
    place->leaf = wiring_canonical_leaf(options->leaf);
    place->port = options->port ? wiring_canonical_port(options->port) : NULL;
    if (!place->leaf) {
        return fail(error, ERROR_USAGE, "'%s' is not an IP address; give the leaf's SPX_LEAF_IP",
                    options->leaf);
    }
    return !options->port || place->port ||
           fail(error, ERROR_USAGE, "'%s' is not one port like swp1 or swp1s0", options->port);
}

static struct maintenance *
read_place(const struct context *context, GError **error)
{
    const struct options *options = &context->options;
    g_autoptr(maintenance_t) place = g_new0(struct maintenance, 1);

    place->host_id = -1;
    if (options->hosts ? options->hosts[1] || options->leaf || options->port : !options->leaf) {
        error_set(error, ERROR_USAGE, "give one --host, or --leaf with or without --port");
        return NULL;
    }
    if (options->leaf) {
        return read_leaf_and_port(options, place, error) ? g_steal_pointer(&place) : NULL;
    }
    /* An id needs no look-up, so the maintenance of a deleted host can be ended. */
    if (!text_to_int(options->hosts[0], 0, G_MAXINT, &place->host_id)) {
        g_autoptr(GPtrArray) hosts = select_hosts(context, error);

        if (!hosts) {
            return NULL;
        }
        place->host_id = ((struct host *)hosts->pdata[0])->id;
    }
    return g_steal_pointer(&place);
}

static bool
is_concerned(const struct maintenance *place, const struct host *host)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (maintenance_covers(place, host->id, wire)) {
            return true;
        }
    }
    return maintenance_covers(place, host->id, NULL);
}

static GPtrArray *
hosts_concerned(const struct context *context, const struct maintenance *place, GError **error)
{
    GPtrArray *hosts = one_read_hosts(context->one, error);

    for (guint i = hosts ? hosts->len : 0; i > 0; i--) {
        if (!is_concerned(place, hosts->pdata[i - 1])) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    if (hosts && !hosts->len) {
        g_autofree char *name = maintenance_place(place);

        error_set(error, ERROR_USAGE, "no host is or is wired to %s; see 'onefabric verify'", name);
        g_clear_pointer(&hosts, g_ptr_array_unref);
    }
    return hosts;
}

static void
record(const struct context *context, const struct maintenance *place, bool starting)
{
    g_autofree char *device = maintenance_place(place);

    audit_record(context->settings, context->actor, "maintenance", "done",
                 &(struct finding){.host_id = place->host_id,
                                   .vm_id = -1,
                                   .device = device,
                                   .detail = place->reason,
                                   .found = starting ? "in service" : "in maintenance",
                                   .wanted = starting ? "in maintenance" : "in service"});
}

static bool
begin(const struct context *context, struct maintenance *place, GError **error)
{
    g_autoptr(GPtrArray) places = one_read_maintenance(context->one, error);
    g_autoptr(GDateTime) now = clock_date();

    FOR_EACH (struct maintenance, other, places) {
        if (maintenance_same_place(other, place) && place->reason &&
            g_strcmp0(place->reason, other->reason) != 0) {
            return fail(
                error, ERROR_FAILED,
                "it is in maintenance already, for another reason; end that first, or leave --reason out");
        }
        if (maintenance_same_place(other, place)) {
            return true;
        }
    }
    place->since = audit_format_time(now);
    place->actor = g_strdup(context->actor);
    place->reason = context->options.reason ? text_one_line(context->options.reason) : NULL;
    if (!places || !one_store_maintenance(context->one, place, error)) {
        return false;
    }
    record(context, place, true);
    return true;
}

/* A host restores partitions by itself, and must be told to stop that. */
static void
tell_host(const struct context *context, const struct maintenance *place, bool on)
{
    g_autoptr(GPtrArray) hosts = place->host_id >= 0 ? hosts_concerned(context, place, NULL) : NULL;

    if (!hosts || ((struct host *)hosts->pdata[0])->bare_metal) {
        return;
    }

    g_autoptr(GPtrArray) results =
        fan_out(context, hosts, "set-maintenance", json_pack("{s:b}", "on", on), false);
    struct host_result *result = results->pdata[0];

    if (result->error) {
        g_prefix_error(
            &result->error,
            "warning: host %s was not told, so it %s partitions by itself until you repeat this: ",
            result->host->name, on ? "still restores" : "does not restore");
        error_report(result->error);
    }
}

enum exit_status
command_maintenance_start(const struct context *context, GError **error)
{
    static const char *const columns[] = {"tenant", "vm", "host", "device", "detail", NULL};
    g_autoptr(maintenance_t) place = read_place(context, error);
    g_autoptr(GPtrArray) hosts = place ? hosts_concerned(context, place, error) : NULL;

    if (!hosts || (!context->options.dry_run && !begin(context, place, error))) {
        return STATUS_FAILED;
    }

    if (!context->options.dry_run) {
        tell_host(context, place, true);
    }

    g_autoptr(GPtrArray) report =
        sync_holders(&(struct sync){context->settings, all_planes, context->one, context->actor,
                                    NULL, NULL, false},
                     hosts, place);
    g_autoptr(json_t) rows = report_to_json(report);
    g_autofree char *name = maintenance_place(place);

    if (!context->options.json && !context->options.csv) {
        printf("The %s %s in maintenance. %s\n", name, context->options.dry_run ? "would be" : "is",
               report->len ? "Affected:" : "No VM is affected.");
    }
    print_rows(context, "affected", rows, columns);
    return report_status(report);
}

enum exit_status
command_maintenance_end(const struct context *context, GError **error)
{
    g_autoptr(maintenance_t) place = read_place(context, error);
    g_autoptr(GPtrArray) places = place ? one_read_maintenance(context->one, error) : NULL;
    bool ended = false;

    if (!places) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct maintenance, other, places) {
        if (maintenance_same_place(other, place)) {
            if (!documents_delete(context->one, other->id, error)) {
                return STATUS_FAILED;
            }
            record(context, other, false);
            ended = true;
        }
    }
    tell_host(context, place, false);

    g_autofree char *name = maintenance_place(place);

    if (context->options.json) {
        print_json(json_pack("{s:s, s:b}", "place", name, "ended", ended));
    } else {
        printf("The %s %s\n", name,
               ended ? "is out of maintenance; 'onefabric sync' repairs it."
                     : "has no maintenance of its own; see 'onefabric maintenance list'.");
    }
    return STATUS_OK;
}

enum exit_status
command_maintenance_list(const struct context *context, GError **error)
{
    static const char *const columns[] = {"place", "since", "actor", "reason", NULL};
    g_autoptr(GPtrArray) places = one_read_maintenance(context->one, error);
    g_autoptr(json_t) rows = json_array();

    if (!places) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct maintenance, place, places) {
        g_autofree char *name = maintenance_place(place);

        json_array_append_new(
            rows, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "place", json_text(name),
                            "host_id", json_id(place->host_id), "leaf", json_text(place->leaf),
                            "port", json_text(place->port), "since", json_text(place->since),
                            "actor", json_text(place->actor), "reason", json_text(place->reason)));
    }
    print_rows(context, "maintenance", rows, columns);
    return STATUS_OK;
}

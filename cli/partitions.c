/* list, activate and deactivate.  Their text is that of OpenNebula Enterprise's commands of the
 * same names, for the scripts that read it. */
#include <stdio.h>

#include "audit/audit.h"
#include "fanout.h"
#include "nvswitch/plan.h"
#include "util/each.h"
#include "util/text.h"

#define ENTERPRISE_SCRIPT "/usr/lib/one/opennebula-fabricmanager.rb"

struct wording {
    const char *script_options;
    const char *guest_command;
    const char *unchanged; /* For a host that had nothing to do. */
};

/* A host without NVSwitches is a mistake only if it was named. */
static bool
is_failure(const struct context *context, const struct host_result *result)
{
    return result->error && (context->options.hosts || !error_is(result->error, ERROR_NOT_FOUND));
}

static void
print_host(const struct context *context, const struct host_result *result,
           const struct wording *wording)
{
    const char *output = json_text_at(result->result, "output");
    g_autofree char *name = text_one_line(result->host->name);
    g_autofree char *text = output ? text_printable(output) : NULL;

    printf("\n--- [Host %d: %s] (remote) ---\n", result->host->id, name);
    if (is_failure(context, result)) {
        g_autofree char *cause = text_one_line(result->error->message);

        fflush(stdout);
        fprintf(stderr, "onefabric: host %s: %s\n", name, cause);
    } else if (text) {
        printf("Executing inside FabricManager VM: %s\n%s", wording->guest_command, text);
    } else {
        puts(result->error ? "This host has no NVSwitch." : wording->unchanged);
    }
}

static enum exit_status
print_results(const struct context *context, const GPtrArray *results,
              const struct wording *wording)
{
    enum exit_status status = STATUS_OK;
    g_autoptr(json_t) hosts = json_array();

    if (!context->options.json) {
        printf("Executing on %u host(s).\nCommand: " ENTERPRISE_SCRIPT " %s\n", results->len,
               wording->script_options);
    }
    FOR_EACH (struct host_result, result, results) {
        if (context->options.json) {
            json_array_append_new(hosts, host_result_to_json(result));
        } else {
            print_host(context, result, wording);
        }
        status = worse_status(status, is_failure(context, result) ? error_exit_status(result->error)
                                                                  : STATUS_OK);
    }
    if (context->options.json) {
        print_json(json_pack("{s:O}", "hosts", hosts));
    }
    return status;
}

enum exit_status
command_list(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) hosts = select_hosts(context, error);
    bool csv = context->options.csv;

    if (!hosts) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) results =
        fan_out(context, hosts, context->options.json ? "partitions" : "print-partitions",
                json_pack("{s:b}", "csv", csv), false);

    return print_results(
        context, results,
        &(struct wording){csv ? "--list --csv" : "--list",
                          csv ? "nv-partitioner -o 0 -f csv" : "nv-partitioner -o 0", ""});
}

static void
audit_by_hand(const struct context *context, const struct host_result *result, int id, bool active)
{
    g_autofree char *device = g_strdup_printf("partition %d", id);
    bool changed = json_is_true(json_at(result->result, "changed"));
    struct finding finding = {
        .plane = NVSWITCH_PLANE,
        .host_id = result->host->id,
        .host = result->host->name,
        .device = device,
        .vm_id = -1,
        .found = result->error       ? NULL
                 : active != changed ? "active"
                                     : "inactive",
        .wanted = active ? "active" : "inactive",
        .detail = result->error            ? result->error->message
                  : context->options.force ? "by hand, forced"
                                           : "by hand",
    };

    if (!error_is(result->error, ERROR_NOT_FOUND)) {
        audit_record(context->settings, context->actor, "change", result->error ? "failed" : "done",
                     &finding);
    }
}

static enum exit_status
set_by_hand(const struct context *context, bool active, GError **error)
{
    int id = 0;

    if (!text_to_int(context->arguments[0], 0, G_MAXINT, &id)) {
        error_set(error, ERROR_USAGE, "'%s' is not a partition id; see 'onefabric list'",
                  context->arguments[0]);
        return STATUS_USAGE;
    }

    g_autoptr(GPtrArray) hosts = select_hosts(context, error);

    if (!hosts) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) results = fan_out(
        context, hosts, "set-by-hand",
        json_pack("{s:i, s:b, s:b}", "id", id, "active", active, "force", context->options.force),
        true);
    g_autofree char *options = g_strdup_printf("--%s %d", active ? "activate" : "deactivate", id);
    g_autofree char *command = g_strdup_printf("nv-partitioner -o %d -p '%d'", active ? 1 : 2, id);
    g_autofree char *unchanged =
        g_strdup_printf("Partition %d is already %s.", id, active ? "active" : "inactive");

    FOR_EACH (struct host_result, result, results) {
        audit_by_hand(context, result, id, active);
    }
    return print_results(context, results, &(struct wording){options, command, unchanged});
}

enum exit_status
command_activate(const struct context *context, GError **error)
{
    return set_by_hand(context, true, error);
}

enum exit_status
command_deactivate(const struct context *context, GError **error)
{
    return set_by_hand(context, false, error);
}

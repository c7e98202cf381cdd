/* list, activate, deactivate, audit and exec.  Their text is that of OpenNebula Enterprise's
 * commands of the same names, for the scripts that read it. */
#include <stdio.h>

#include "audit/by_hand.h"
#include "fanout.h"
#include "planes/nvswitch/transcript.h"
#include "util/each.h"
#include "util/text.h"

static int
print_host(const struct context *context, const struct host_result *result, const char *action,
           const json_t *arguments)
{
    g_autofree char *name = text_one_line(result->host->name);
    g_autofree char *prefix = g_strdup_printf("onefabric: host %s: ", name);
    bool failed = host_result_is_failure(context, result);

    if (!context->options.json) {
        printf("\n--- [Host %d: %s] (remote) ---\n", result->host->id, name);
        fflush(stdout);
        if (failed) {
            g_autofree char *cause = text_one_line(result->error->message);

            fprintf(stderr, "%s%s\n", prefix, cause);
        } else if (result->error) {
            puts("This host has no NVSwitch.");
        } else {
            transcript_print(action, arguments, result->result, prefix);
        }
    }
    return failed          ? (int)error_exit_status(result->error)
           : result->error ? STATUS_OK
                           : transcript_status(action, result->result);
}

/* Takes 'taken', the action's arguments. */
static enum exit_status
run_action(const struct context *context, const char *action, json_t *taken, bool locked,
           GError **error)
{
    g_autoptr(json_t) arguments = taken;
    g_autoptr(GPtrArray) hosts = select_hypervisors(context, error);
    g_autofree char *options = transcript_options(action, arguments);
    g_autoptr(json_t) rows = json_array();
    enum exit_status status = STATUS_OK;

    if (!hosts) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct host, host, hosts) {
        audit_by_hand(context->settings, context->actor, host, action, arguments, NULL, NULL);
    }

    g_autoptr(GPtrArray) results = fan_out(context, hosts, action, json_incref(arguments), locked);

    if (!context->options.json) {
        printf("Executing on %u host(s).\nCommand: " ENTERPRISE_SCRIPT " %s\n", results->len,
               options);
    }
    FOR_EACH (struct host_result, result, results) {
        audit_by_hand(context->settings, context->actor, result->host, action, arguments,
                      result->result, result->error);
        json_array_append_new(rows, host_result_to_json(result));
        status = worse_status(status, print_host(context, result, action, arguments));
    }
    if (context->options.json) {
        print_json(json_pack("{s:O}", "hosts", rows));
    }
    return status;
}

enum exit_status
command_list(const struct context *context, GError **error)
{
    return run_action(context, context->options.json ? "partitions" : "print-partitions",
                      json_pack("{s:b}", "csv", context->options.csv), false, error);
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
    return run_action(
        context, "set-by-hand",
        json_pack("{s:i, s:b, s:b}", "id", id, "active", active, "force", context->options.force),
        true, error);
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

enum exit_status
command_audit(const struct context *context, GError **error)
{
    return run_action(context, "audit", json_object(), false, error);
}

enum exit_status
command_exec(const struct context *context, GError **error)
{
    int seconds =
        context->options.timeout ? context->options.timeout : context->settings->service_vm_timeout;

    return run_action(
        context, "exec",
        json_pack("{s:o, s:i}", "command", json_text(context->arguments[0]), "seconds", seconds),
        false, error);
}

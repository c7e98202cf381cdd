/* setup. */
#include "setup/setup.h"

#include <stdio.h>

#include "audit/audit.h"
#include "cabling/approve.h"
#include "command.h"
#include "one/objects.h"
#include "one/raft.h"
#include "planes/planes.h"
#include "sync/sync.h"
#include "tenant/vnet_survey.h"
#include "util/each.h"
#include "util/table.h"
#include "util/text.h"

#define SECRETS "(host-keys|leaf-key|token)"

static bool
trusts(const struct setup_request *request, const char *leaf, const char *fingerprint)
{
    const struct context *context = request->context;
    g_autofree char *question =
        g_strdup_printf("trusts %s as the host key of leaf %s", fingerprint, leaf);

    return operator_agrees(context, question);
}

static bool
check_options(const struct options *options, GError **error)
{
    const char *rotate = options->rotate;

    if (options->check + options->undo + !!rotate > 1 || (options->check && options->dry_run)) {
        return fail(
            error, ERROR_USAGE,
            "give at most one of --check, --undo and --rotate, and --dry-run not with --check");
    }
    if (options->undo && (options->run_on || options->leaves || options->accepted_keys)) {
        return fail(error, ERROR_USAGE, "--undo goes without --run-on, --leaf and --accept-key");
    }
    if (options->check && options->accepted_keys) {
        return fail(error, ERROR_USAGE, "--check records nothing, so it goes without --accept-key");
    }
    if ((rotate && !text_matches(SECRETS "(," SECRETS ")*", rotate)) ||
        (options->run_on && !text_matches("host|frontend", options->run_on))) {
        return fail(error, ERROR_USAGE,
                    "--rotate takes host-keys, leaf-key or token, and --run-on host or frontend");
    }
    return true;
}

static bool
read_request(const struct options *options, struct setup_request *request, GError **error)
{
    const char *rotate = options->rotate ? options->rotate : "";

    if (!check_options(options, error)) {
        return false;
    }
    request->check = options->check;
    request->dry_run = options->dry_run;
    request->undo = options->undo;
    request->force = options->force;
    request->accepted_keys = (const char *const *)options->accepted_keys;
    request->run_on = !options->run_on                       ? -1
                      : g_str_equal(options->run_on, "host") ? RUN_ON_HOST
                                                             : RUN_ON_FRONTEND;
    request->rotate_host_keys = strstr(rotate, "host-keys") != NULL;
    request->rotate_leaf_key = strstr(rotate, "leaf-key") != NULL;
    request->rotate_token = strstr(rotate, "token") != NULL;
    return true;
}

/* What an undo leaves on the devices. */
static json_t *
list_remains(const struct context *context, const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) ours = g_ptr_array_new();
    json_t *rows = json_array();

    FOR_EACH (struct host, host, hosts) {
        if (host->reported.version && !host->offline) {
            g_ptr_array_add(ours, host);
        }
    }

    g_autoptr(GPtrArray) report =
        sync_survey(&(struct sync){context->settings, all_planes, context->one, context->actor,
                                   NULL, NULL, false},
                    ours);

    FOR_EACH (struct finding, finding, report) {
        if (finding->plane && g_strcmp0(finding->found, "inactive") != 0) {
            json_array_append_new(
                rows, json_pack("{s:o, s:o, s:o, s:o}", "host", json_text(finding->host), "device",
                                json_text(finding->device), "state",
                                json_text(finding->found ? finding->found : "unknown"), "vm",
                                json_id(finding->vm_id)));
        }
    }
    return rows;
}

/* An earlier release went by the hosts' templates.  Once approvals are in force, this does nothing.
 */
static void
approve_wiring(const struct context *context, const GPtrArray *hosts, json_t *items)
{
    const struct options *options = &context->options;
    struct sync sync = command_sync_of(context);
    g_autoptr(GError) error = NULL;
    const char *result = "changed";
    const char *detail =
        "approving the wiring that the hosts' templates have; check it with 'onefabric wiring export'";
    bool needed = false;

    FOR_EACH (struct host, host, hosts) {
        needed |= host->wires->len && !host->wiring_is_approved;
    }
    if (options->check) {
        result = "failed";
        detail =
            "the wiring is not approved yet, so hosts can rewrite it; run 'sudo onefabric setup'";
    } else if (options->dry_run) {
        result = "planned";
    } else if (!cabling_approve_existing(&sync, &error)) {
        g_prefix_error(&error, "the wiring that exists was not approved: ");
        result = "failed";
        detail = error->message;
    }
    if (needed || error) {
        json_array_append_new(items, setup_item("oned", "wiring", result, detail, NULL));
    }
}

static const char *
result_of(const struct options *options, const struct finding *finding)
{
    if (finding->outcome == OUTCOME_DONE) {
        return "changed";
    }
    if (finding->outcome == OUTCOME_PLANNED && options->dry_run) {
        return "planned";
    }
    if (finding_status(finding) != STATUS_FAILED) {
        return finding_status(finding) == STATUS_UNKNOWN ? "unknown" : "note";
    }
    return options->check || finding->outcome == OUTCOME_FAILED ? "failed" : "todo";
}

/* An earlier release left the vNets that it made open to other users. */
static void
close_vnets(const struct context *context, json_t *items)
{
    const struct options *options = &context->options;
    struct sync sync = command_sync_of(context);
    g_autoptr(GPtrArray) report = report_new();
    g_autoptr(GError) error = NULL;
    int term = 0;

    if (!one_check_leader(context->one, &term, &error)) {
        g_prefix_error(&error, "the tenants' vNets were not looked at: ");
        json_array_append_new(items,
                              setup_item("oned", "vnets",
                                         error_is(error, ERROR_NOT_LEADER) ? "note" : "unknown",
                                         error->message, NULL));
        return;
    }
    vnet_survey_rights(&sync, !options->check && !options->dry_run, report);
    FOR_EACH (struct finding, finding, report) {
        g_autofree char *detail = g_strdup_printf(
            "%s%s%s: %s", finding->device ? finding->device : "the vNets",
            finding->tenant ? " of tenant " : "", finding->tenant ? finding->tenant : "",
            finding->detail ? finding->detail : "its rights");

        json_array_append_new(
            items, setup_item("oned", "vnets", result_of(options, finding), detail, NULL));
    }
}

static void
print_item(const json_t *item)
{
    g_autofree char *machine = text_one_line(json_text_at(item, "machine"));
    g_autofree char *lines =
        text_printable(json_text_at(item, "lines") ? json_text_at(item, "lines") : "");
    g_auto(GStrv) split = g_strsplit(lines, "\n", -1);

    printf("%-8s%s %s: %s\n", json_text_at(item, "result"), machine, json_text_at(item, "item"),
           json_text_at(item, "detail"));
    for (char **line = split; *line && **line; line++) {
        printf("          %s\n", *line);
    }
}

/* What needs the operator comes last, where it is seen. */
static enum exit_status
print_items(const struct context *context, const json_t *items)
{
    enum {
        OK,
        CHANGED,
        PLANNED,
        NOTE,
        UNKNOWN,
        FAILED,
        TODO,
        KINDS
    };
    static const char *const results[KINDS] = {"ok",      "changed", "planned", "note",
                                               "unknown", "failed",  "todo"};
    int counts[KINDS] = {0};
    size_t index = 0;
    json_t *item = NULL;

    for (int kind = 0; kind < KINDS; kind++) {
        json_array_foreach (items, index, item) {
            bool matches = g_str_equal(json_text_at(item, "result"), results[kind]);

            counts[kind] += matches;
            if (matches && kind != OK && !context->options.json) {
                print_item(item);
            }
        }
    }
    print_summary(context, "%d in order, %d %s, %d failed, %d unknown, %d left for you to do.",
                  counts[OK], counts[CHANGED] + counts[PLANNED],
                  context->options.dry_run ? "to change" : "changed", counts[FAILED],
                  counts[UNKNOWN], counts[TODO]);
    if (counts[CHANGED]) {
        audit_record(context->settings, context->actor, "setup", counts[FAILED] ? "failed" : "done",
                     &(struct finding){.host_id = -1,
                                       .vm_id = -1,
                                       .wanted = context->options.undo ? "undone" : "set up",
                                       .detail = context->options.rotate});
    }
    return counts[FAILED] ? STATUS_FAILED : counts[UNKNOWN] ? STATUS_UNKNOWN : STATUS_OK;
}

enum exit_status
command_setup(const struct context *context, GError **error)
{
    struct setup_request request = {
        .settings = context->settings, .one = context->one, .trusts = trusts, .context = context};

    if (!read_request(&context->options, &request, error)) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) hosts = read_all_hosts(context, request.undo ? NULL : error);
    g_autoptr(GPtrArray) leaves =
        hosts || request.undo ? select_leaves(context, hosts, true, error) : NULL;

    if (!leaves) {
        return STATUS_FAILED;
    }
    request.hosts = hosts;
    request.leaves = leaves;

    g_autoptr(json_t) remains = request.undo && hosts ? list_remains(context, hosts) : json_array();
    g_autoptr(json_t) items = json_array();
    bool installed = false;

    if (!request.undo) {
        approve_wiring(context, hosts, items);
    }

    g_autoptr(json_t) steps = setup_run(&request, &installed);

    json_array_extend(items, steps);
    if (installed) {
        close_vnets(context, items);
    }

    enum exit_status status = print_items(context, items);

    if (context->options.json) {
        print_json(json_pack("{s:O, s:O}", "items", items, "remains", remains));
    } else if (request.undo) {
        printf(
            "\nTenants, wiring, the audit log, %s and the account %s on the leaves are kept.\n%s",
            context->settings->leaf_key, context->settings->leaf_user,
            json_array_size(remains) ? "These stay on the devices, with their VRFs:\n" : "");
        table_print(remains, (const char *[]){"host", "device", "state", "vm", NULL});
    }
    return status;
}

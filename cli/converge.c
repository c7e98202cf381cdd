/* sync and verify. */
#include <stdio.h>

#include "audit/audit.h"
#include "cabling/approve.h"
#include "command.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "placement/repin.h"
#include "planes/ethernet/plane.h"
#include "sync/sync.h"
#include "tenant/assign.h"
#include "tenant/vnet_survey.h"
#include "util/each.h"
#include "util/table.h"
#include "util/text.h"

static const char *const plan_columns[] = {"tenant", "vm",      "host",   "device", "found",
                                           "wanted", "verdict", "change", "detail", NULL};

struct survey {
    struct sync sync;
    GPtrArray *hosts;
    GPtrArray *report;
    json_t *not_covered; /* The names of the hosts that were not looked at, or not in full. */
};
typedef struct survey survey_t;

static void
survey_clear(struct survey *survey)
{
    g_clear_pointer(&survey->sync.cloud_wiring, g_hash_table_unref);
    g_clear_pointer(&survey->hosts, g_ptr_array_unref);
    json_decref(survey->not_covered);
    g_clear_pointer(&survey->report, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey_t, survey_clear)

static bool
take_survey(const struct context *context, bool with_evidence, struct survey *survey,
            GError **error)
{
    bool whole_cloud = !context->options.hosts && !context->options.clusters;
    /* Read first, so that no assignment is of a host that is too new to be known. */
    g_autoptr(GPtrArray) tenants = whole_cloud ? one_read_tenants(context->one, NULL) : NULL;
    g_autoptr(GPtrArray) deleted = report_new();

    survey->hosts = one_read_hosts(context->one, error);
    if (!survey->hosts) {
        return false;
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        assign_report_deleted_hosts(tenant, survey->hosts, deleted);
    }
    survey->sync = command_sync_of(context);
    survey->sync.cloud_wiring = hosts_wiring(survey->hosts);
    survey->sync.wants_evidence = with_evidence;

    g_autoptr(json_t) unread = json_object();
    const char *name = NULL;
    json_t *value = NULL;

    FOR_EACH (struct host, host, survey->hosts) {
        if (host->devices->len || host->wires->len) {
            json_object_set_new(unread, host->name, json_true());
        }
    }
    if (!narrow_all_hosts(context, survey->hosts, error) ||
        !keep_fabric_hosts(survey->hosts, error)) {
        return false;
    }
    survey->report = sync_survey(&survey->sync, survey->hosts);
    g_ptr_array_extend_and_steal(survey->report, g_steal_pointer(&deleted));
    FOR_EACH (struct host, host, survey->hosts) {
        json_object_del(unread, host->name);
    }
    FOR_EACH (struct finding, finding, survey->report) {
        if (finding->not_covered) {
            json_object_set_new(unread, finding->host, json_true());
        }
    }
    survey->not_covered = json_array();
    json_object_foreach (unread, name, value) {
        json_array_append_new(survey->not_covered, json_text(name));
    }
    return true;
}

/* A sentence after a space, or nothing. */
static char *
describe_gaps(const json_t *not_covered)
{
    static const size_t most_named = 5;
    size_t count = json_array_size(not_covered);
    g_autoptr(GString) names = g_string_new(NULL);

    for (size_t i = 0; i < MIN(count, most_named); i++) {
        text_append_item(names, ", ", json_string_value(json_array_get(not_covered, i)));
    }
    if (count > most_named) {
        g_string_append_printf(names, " and %zu more", count - most_named);
    }
    return count ? g_strdup_printf(" Not looked at, or not in full: %s.", names->str)
                 : g_strdup("");
}

static void
print_report(const struct context *context, const GPtrArray *report, json_t *not_covered,
             const char *const *columns, const char *summary)
{
    static const char *const status_names[] = {
        [STATUS_OK] = "ok", [STATUS_FAILED] = "fault", [STATUS_UNKNOWN] = "unknown"};
    g_autoptr(json_t) rows = report_to_json(report);

    if (context->options.json) {
        print_json(json_pack("{s:s, s:O, s:O}", "status", status_names[report_status(report)],
                             "findings", rows, "not_covered", not_covered));
        return;
    }
    print_rows(context, "findings", rows, columns);
    if (!context->options.csv) {
        g_autofree char *gaps = describe_gaps(not_covered);

        printf("%s%s%s\n", report->len ? "\n" : "", summary, gaps);
    }
}

struct tally {
    int done;
    int planned;
    int leaks;
    int faults; /* Other than leaks. */
    int unknown;
    int attached;
    int taken_away;
};

static struct tally
count(const GPtrArray *report)
{
    struct tally tally = {0};

    FOR_EACH (struct finding, finding, report) {
        bool fault = finding_status(finding) == STATUS_FAILED;
        bool planned = finding->outcome == OUTCOME_PLANNED;

        tally.done += finding->outcome == OUTCOME_DONE;
        tally.planned += planned;
        tally.leaks += fault && finding->verdict == VERDICT_LEAK;
        tally.faults += fault && finding->verdict != VERDICT_LEAK;
        tally.unknown += finding_status(finding) == STATUS_UNKNOWN;
        tally.attached += finding->found_network != 0;
        tally.taken_away += finding->found_network && planned && finding->verdict == VERDICT_LEAK &&
                            !finding->observed && !finding->revoked;
    }
    return tally;
}

static struct tenant *
read_tenant(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(context->one, error);

    const struct tenant *tenant =
        tenants ? tenancy_find(tenants, context->options.tenant, error) : NULL;

    return tenant ? tenant_copy(tenant) : NULL;
}

static bool
is_selected(const struct options *options, const struct tenant *tenant,
            const struct finding *finding)
{
    return (!tenant || finding_concerns(finding, tenant)) &&
           (options->vm < 0 || finding->vm_id == options->vm);
}

/* Whether a leak may reach the selection, which is in 'network' and has devices on 'hosts'. */
static bool
may_intrude(const struct finding *leak, int network, GHashTable *hosts)
{
    if (g_strcmp0(leak->plane, NVSWITCH_PLANE) == 0) {
        return g_hash_table_contains(hosts, GINT_TO_POINTER(leak->host_id));
    }
    if (!leak->found_network) {
        return !leak->has_one_network;
    }
    if (leak->found_network == network) {
        return true;
    }
    /* Imported routes, and a port's further networks, do not show whom they reach. */
    return leak->has_address &&
           (!leak->has_one_network || leak->found_network == leak->wanted_network);
}

/* Isolation is also broken by another's leak, and unproved while any port cannot be read.
 * 'tenant' is that of --tenant, or NULL. */
static void
narrow_report(const struct options *options, const struct tenant *tenant, GPtrArray *report)
{
    int network = tenant ? tenant_network(tenant) : 0;
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct finding, finding, report) {
        if (is_selected(options, tenant, finding)) {
            network = network ? network : finding->wanted_network;
            g_hash_table_add(hosts, GINT_TO_POINTER(finding->host_id));
        }
    }
    for (guint i = report->len; i > 0; i--) {
        const struct finding *finding = report->pdata[i - 1];
        bool intrudes = finding->verdict == VERDICT_LEAK && may_intrude(finding, network, hosts);

        if (!is_selected(options, tenant, finding) && !intrudes &&
            finding->verdict != VERDICT_UNKNOWN) {
            g_ptr_array_remove_index(report, i - 1);
        }
    }
}

static bool
check_vm_exists(const struct context *context, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(vm_t) vm G_GNUC_UNUSED =
        context->options.vm < 0 ? NULL : one_read_vm(context->one, context->options.vm, &cause);

    return !error_is(cause, ERROR_NOT_FOUND) ||
           fail(error, ERROR_USAGE, "there is no VM %d", context->options.vm);
}

/* NULL for the whole cloud. */
static const GPtrArray *
chosen_hosts(const struct context *context, const struct survey *survey)
{
    return context->options.hosts || context->options.clusters ? survey->hosts : NULL;
}

enum exit_status
command_verify(const struct context *context, GError **error)
{
    static const char *const columns[] = {"tenant", "vm",      "host",   "device", "wanted",
                                          "found",  "verdict", "detail", NULL};
    g_auto(survey_t) survey = {0};
    g_autoptr(tenant_t) tenant = context->options.tenant ? read_tenant(context, error) : NULL;

    if ((context->options.tenant && !tenant) || !check_vm_exists(context, error) ||
        !take_survey(context, true, &survey, error)) {
        return STATUS_FAILED;
    }
    vnet_survey(&survey.sync, chosen_hosts(context, &survey), false, survey.report);
    ethernet_join_segments(survey.report);
    narrow_report(&context->options, tenant, survey.report);

    enum exit_status status = report_status(survey.report);
    struct tally tally = count(survey.report);
    g_autofree char *summary = g_strdup_printf(
        "%s: %d leak(s), %d other fault(s), %d unknown.%s",
        tally.leaks           ? "NOT ISOLATED"
        : status == STATUS_OK ? "Isolated"
                              : "Not proved",
        tally.leaks, tally.faults, tally.unknown,
        tally.planned ? " 'onefabric sync' makes the changes that are ours to make." : "");

    print_report(context, survey.report, survey.not_covered, columns, summary);
    return status;
}

/* What 'sync' has no business with: all that is fine, and a link that is down. */
static GPtrArray *
without_quiet_findings(const GPtrArray *report)
{
    GPtrArray *rest = g_ptr_array_new();

    FOR_EACH (struct finding, finding, report) {
        if (finding->outcome != OUTCOME_NONE ||
            (finding->verdict != VERDICT_OK && finding->verdict != VERDICT_BUSY &&
             finding->verdict != VERDICT_DOWN)) {
            g_ptr_array_add(rest, finding);
        }
    }
    return rest;
}

static bool
show_and_ask(const struct context *context, const GPtrArray *survey, const char *question)
{
    g_autoptr(GPtrArray) plan = without_quiet_findings(survey);
    g_autoptr(json_t) rows = report_to_json(plan);

    table_print(rows, plan_columns);
    return operator_agrees(context, question);
}

/* Losing many ports at once is more often a fault in what oned says than a real change. */
static bool
check_share(const struct context *context, const GPtrArray *survey, GError **error)
{
    struct tally tally = count(survey);
    int limit = context->settings->max_removal_percent;
    g_autofree char *warning = g_strdup_printf(
        "would take %d of %d attached ports away, more than max_removal_percent (%d)",
        tally.taken_away, tally.attached, limit);

    if (context->options.yes || 100 * tally.taken_away <= limit * tally.attached ||
        (can_ask_operator(context) && show_and_ask(context, survey, warning))) {
        return true;
    }
    audit_record(context->settings, context->actor, "refusal", "refused",
                 &(struct finding){.host_id = -1, .vm_id = -1, .detail = warning});
    return fail(error, ERROR_FAILED,
                "sync %s, so it did not carry out that plan; check it, then add --yes", warning);
}

static void
approve_old_wiring(const struct sync *sync, GPtrArray *report)
{
    g_autoptr(GError) error = NULL;

    if (!cabling_approve_existing(sync, &error)) {
        finding_fail(report_add(report, NULL, NULL, NULL, "wiring"), error->message);
    }
}

/* Nothing is placed on an offline host, and nothing there is heard from. */
static void
tend_hosts(const struct context *context, const GPtrArray *hosts, GPtrArray *report)
{
    g_autoptr(GPtrArray) online = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        if (!host->offline) {
            g_ptr_array_add(online, host);
        }
    }
    cordon_dead_hosts(context, online, report);
    if (!context->options.dry_run) {
        repin_sweep(&(struct placer){context->settings, context->one, context->actor}, online,
                    report);
    }
}

enum exit_status
command_sync(const struct context *context, GError **error)
{
    g_auto(survey_t) survey = {0};
    struct sync sync = command_sync_of(context);
    g_autoptr(GPtrArray) finished = report_new();
    const struct options *options = &context->options;

    if (!options->dry_run) {
        approve_old_wiring(&sync, finished);
    }
    /* A tenant spans all hosts. */
    if (!options->dry_run && !options->hosts && !options->clusters) {
        tenancy_finish_all(&sync, finished);
    }
    if (!take_survey(context, false, &survey, error)) {
        return STATUS_FAILED;
    }
    if (!context->options.dry_run && check_share(context, survey.report, error)) {
        sync_repair(&survey.sync, survey.hosts, survey.report);
    }
    vnet_survey(&survey.sync, chosen_hosts(context, &survey), !options->dry_run, finished);
    tend_hosts(context, survey.hosts, finished);
    g_ptr_array_extend_and_steal(survey.report, g_steal_pointer(&finished));

    g_autoptr(GPtrArray) report = without_quiet_findings(survey.report);
    struct tally tally = count(report);
    g_autofree char *summary = g_strdup_printf(
        "%d change(s) made, %d only planned, %d fault(s) left, %d unknown.", tally.done,
        tally.planned, tally.leaks + tally.faults - tally.planned, tally.unknown);

    print_report(context, report, survey.not_covered, plan_columns, summary);
    return report_status(report);
}

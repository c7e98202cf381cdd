/* sync and verify. */
#include <stdio.h>

#include "audit/audit.h"
#include "command.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "placement/repin.h"
#include "sync/sync.h"
#include "util/each.h"
#include "util/table.h"
#include "util/text.h"

static const char *const plan_columns[] = {"tenant", "vm",      "host",   "device", "found",
                                           "wanted", "verdict", "change", "detail", NULL};

struct survey {
    struct sync sync;
    GPtrArray *hosts;
    GPtrArray *report;
};
typedef struct survey survey_t;

static void
survey_clear(struct survey *survey)
{
    g_clear_pointer(&survey->sync.cloud_wiring, g_hash_table_unref);
    g_clear_pointer(&survey->hosts, g_ptr_array_unref);
    g_clear_pointer(&survey->report, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey_t, survey_clear)

static bool
take_survey(const struct context *context, bool with_evidence, struct survey *survey,
            GError **error)
{
    survey->hosts = one_read_hosts(context->one, error);
    if (!survey->hosts) {
        return false;
    }
    survey->sync = command_sync_of(context);
    survey->sync.cloud_wiring = hosts_wiring(survey->hosts);
    survey->sync.wants_evidence = with_evidence;
    if (!narrow_hosts(context, survey->hosts, error) || !keep_fabric_hosts(survey->hosts, error)) {
        return false;
    }
    survey->report = sync_survey(&survey->sync, survey->hosts);
    return true;
}

static void
print_report(const struct context *context, const GPtrArray *report, const char *const *columns,
             const char *summary)
{
    static const char *const status_names[] = {
        [STATUS_OK] = "ok", [STATUS_FAILED] = "fault", [STATUS_UNKNOWN] = "unknown"};
    g_autoptr(json_t) rows = report_to_json(report);

    if (context->options.json) {
        print_json(json_pack("{s:s, s:O}", "status", status_names[report_status(report)],
                             "findings", rows));
        return;
    }
    print_rows(context, "findings", rows, columns);
    if (!context->options.csv) {
        printf("%s%s\n", report->len ? "\n" : "", summary);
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
                            !finding->observed;
    }
    return tally;
}

static int
find_network(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(context->one, error);

    const struct tenant *tenant =
        tenants ? tenancy_find(tenants, context->options.tenant, error) : NULL;

    return tenant ? tenant_network(tenant) : 0;
}

static bool
is_selected(const struct options *options, const struct finding *finding)
{
    return (!options->tenant || g_strcmp0(finding->tenant, options->tenant) == 0) &&
           (options->vm < 0 || finding->vm_id == options->vm);
}

/* Isolation is also broken by another's port in the same network, and unproved while any port
 * cannot be read.  'network' is that of --tenant, or 0. */
static void
narrow_report(const struct options *options, int network, GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        network = !network && is_selected(options, finding) ? finding->wanted_network : network;
    }
    for (guint i = report->len; i > 0; i--) {
        const struct finding *finding = report->pdata[i - 1];
        bool intrudes =
            finding->verdict == VERDICT_LEAK && network && finding->found_network == network;

        if (!is_selected(options, finding) && !intrudes && finding->verdict != VERDICT_UNKNOWN) {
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

enum exit_status
command_verify(const struct context *context, GError **error)
{
    static const char *const columns[] = {"tenant", "vm",      "host",   "device", "wanted",
                                          "found",  "verdict", "detail", NULL};
    g_auto(survey_t) survey = {0};
    int network = context->options.tenant ? find_network(context, error) : 0;

    if ((context->options.tenant && !network) || !check_vm_exists(context, error) ||
        !take_survey(context, true, &survey, error)) {
        return STATUS_FAILED;
    }
    narrow_report(&context->options, network, survey.report);

    enum exit_status status = report_status(survey.report);
    struct tally tally = count(survey.report);
    g_autofree char *summary = g_strdup_printf(
        "%s: %d leak(s), %d other fault(s), %d unknown.%s",
        tally.leaks           ? "NOT ISOLATED"
        : status == STATUS_OK ? "Isolated"
                              : "Not proved",
        tally.leaks, tally.faults, tally.unknown,
        tally.planned ? " 'onefabric sync' makes the changes that are ours to make." : "");

    print_report(context, survey.report, columns, summary);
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
    return fail(error, ERROR_FAILED, "nothing was changed: sync %s; check the plan, then add --yes",
                warning);
}

enum exit_status
command_sync(const struct context *context, GError **error)
{
    g_auto(survey_t) survey = {0};
    struct sync sync = command_sync_of(context);
    g_autoptr(GPtrArray) finished = report_new();
    const struct options *options = &context->options;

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
    cordon_dead_hosts(context, survey.hosts, finished);
    if (!options->dry_run) {
        repin_sweep(&(struct placer){context->settings, context->one, context->actor}, survey.hosts,
                    finished);
    }
    g_ptr_array_extend_and_steal(survey.report, g_steal_pointer(&finished));

    g_autoptr(GPtrArray) report = without_quiet_findings(survey.report);
    struct tally tally = count(report);
    g_autofree char *summary = g_strdup_printf(
        "%d change(s) made, %d only planned, %d fault(s) left, %d unknown.", tally.done,
        tally.planned, tally.leaks + tally.faults - tally.planned, tally.unknown);

    print_report(context, report, plan_columns, summary);
    return report_status(report);
}

/* sync and verify. */
#include <stdio.h>

#include "command.h"
#include "planes/planes.h"
#include "sync/sync.h"
#include "util/each.h"
#include "util/table.h"

static GPtrArray *
select_fabric_hosts(const struct context *context, GError **error)
{
    GPtrArray *hosts = select_hosts(context, error);

    for (guint i = hosts ? hosts->len : 0; i > 0; i--) {
        const struct host *host = hosts->pdata[i - 1];

        if (!host->devices->len && !host->wires->len && !host->bad_rows->len) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    if (hosts && !hosts->len) {
        error_set(error, ERROR_UNKNOWN,
                  "no selected host has PCI devices or SPX_NIC wiring; see docs/install.md");
        g_clear_pointer(&hosts, g_ptr_array_unref);
    }
    return hosts;
}

static void
print_report(const struct context *context, const GPtrArray *report, const char *const *columns,
             const char *summary)
{
    static const char *const status_names[] = {
        [STATUS_OK] = "ok", [STATUS_FAILED] = "fault", [STATUS_UNKNOWN] = "unknown"};
    g_autoptr(json_t) rows = json_array();

    FOR_EACH (struct finding, finding, report) {
        json_array_append_new(rows, finding_to_json(finding));
    }
    if (context->options.json) {
        print_json(json_pack("{s:s, s:O}", "status", status_names[report_status(report)],
                             "findings", rows));
    } else if (context->options.csv) {
        table_print_csv(rows, columns);
    } else {
        table_print(rows, columns);
        printf("%s%s\n", report->len ? "\n" : "", summary);
    }
}

struct tally {
    int done;
    int planned;
    int leaks;
    int faults; /* Other than leaks. */
    int unknown;
};

static struct tally
count(const GPtrArray *report)
{
    struct tally tally = {0};

    FOR_EACH (struct finding, finding, report) {
        bool fault = finding_status(finding) == STATUS_FAILED;

        tally.done += finding->outcome == OUTCOME_DONE;
        tally.planned += finding->outcome == OUTCOME_PLANNED;
        tally.leaks += fault && finding->verdict == VERDICT_LEAK;
        tally.faults += fault && finding->verdict != VERDICT_LEAK;
        tally.unknown += finding_status(finding) == STATUS_UNKNOWN;
    }
    return tally;
}

enum exit_status
command_verify(const struct context *context, GError **error)
{
    static const char *const columns[] = {"tenant", "vm",      "host",   "device", "wanted",
                                          "found",  "verdict", "detail", NULL};
    struct sync sync = {context->settings, all_planes, context->one, context->actor, NULL};
    g_autoptr(GPtrArray) hosts = select_fabric_hosts(context, error);

    if (!hosts) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) report = sync_survey(&sync, hosts);
    struct tally tally = count(report);
    g_autofree char *summary = g_strdup_printf(
        "%s: %d leak(s), %d other fault(s), %d unknown.%s",
        tally.leaks                          ? "NOT ISOLATED"
        : report_status(report) == STATUS_OK ? "Isolated"
                                             : "Not proved",
        tally.leaks, tally.faults, tally.unknown,
        tally.planned ? " 'onefabric sync' makes the changes that are ours to make." : "");

    print_report(context, report, columns, summary);
    return report_status(report);
}

/* What 'sync' has no business with: all that is fine, and a link that is down. */
static void
drop_quiet_findings(GPtrArray *report)
{
    for (guint i = report->len; i > 0; i--) {
        const struct finding *finding = report->pdata[i - 1];

        if (finding->outcome == OUTCOME_NONE &&
            (finding->verdict == VERDICT_OK || finding->verdict == VERDICT_BUSY ||
             finding->verdict == VERDICT_DOWN)) {
            g_ptr_array_remove_index(report, i - 1);
        }
    }
}

enum exit_status
command_sync(const struct context *context, GError **error)
{
    static const char *const columns[] = {"tenant", "vm",      "host",   "device", "found",
                                          "wanted", "verdict", "change", "detail", NULL};
    struct sync sync = {context->settings, all_planes, context->one, context->actor, NULL};
    g_autoptr(GPtrArray) hosts = select_fabric_hosts(context, error);

    if (!hosts) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) report = sync_survey(&sync, hosts);

    if (!context->options.dry_run) {
        sync_repair(&sync, hosts, report);
    }
    drop_quiet_findings(report);

    struct tally tally = count(report);
    g_autofree char *summary = g_strdup_printf(
        "%d change(s) made, %d only planned, %d fault(s) left, %d unknown.", tally.done,
        tally.planned, tally.leaks + tally.faults - tally.planned, tally.unknown);

    print_report(context, report, columns, summary);
    return report_status(report);
}

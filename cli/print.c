#include "print.h"

#include <stdio.h>

#include "jobs/adopt.h"
#include "jobs/capacity.h"
#include "jobs/doctor.h"
#include "jobs/enforce.h"
#include "jobs/fabric_show.h"
#include "jobs/fabrics.h"
#include "jobs/links.h"
#include "jobs/log.h"
#include "jobs/maintenance.h"
#include "jobs/partitions.h"
#include "jobs/pod_check.h"
#include "jobs/pod_plan.h"
#include "jobs/reach.h"
#include "jobs/repair.h"
#include "jobs/report.h"
#include "jobs/selftest.h"
#include "jobs/setup.h"
#include "jobs/status.h"
#include "jobs/sync.h"
#include "jobs/tenant_devices.h"
#include "jobs/tenant_view.h"
#include "jobs/unfit.h"
#include "jobs/usage.h"
#include "jobs/verify.h"
#include "jobs/why.h"
#include "jobs/wiring_approve.h"
#include "jobs/wiring_discover.h"
#include "jobs/wiring_export.h"
#include "jobs/wiring_import.h"
#include "jobs/wiring_remove.h"
#include "util/each.h"
#include "util/table.h"
#include "util/text.h"

void
print_report_table(const struct job_report *report)
{
    table_print(report->rows, (const char *const *)report->columns);
}

static void
print_csv(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
          const GError *error G_GNUC_UNUSED)
{
    g_autofree char *csv = job_report_csv(call->result);

    fputs(csv, stdout);
}

static void
print_capacity(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
               const GError *error G_GNUC_UNUSED)
{
    const struct capacity_request *request = call->request;
    const struct capacity_result *result = call->result;

    print_report_table(&result->report);
    if (result->fits && result->islands > 1) {
        printf("The job fits, split over %u NVLink domains.\n", result->islands);
    } else if (request->fit) {
        puts(result->fits ? "The job fits." : "The job does not fit.");
    }
}

static void
print_transcript(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
                 const GError *error G_GNUC_UNUSED)
{
    const struct transcript_result *result = call->result;

    if (result->report.rows) {
        print_report_table(&result->report);
    }
    FOR_EACH (struct transcript_part, part, result->parts) {
        fputs(part->output->str, stdout);
        fflush(stdout);
        fputs(part->remarks->str, stderr);
    }
}

static void
print_wiring(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
             const GError *error)
{
    const struct wiring_result *result = call->result;

    if (!error) {
        printf("%zu row(s) %s on %u host(s).\n", json_array_size(result->report.rows),
               result->only_planned ? "would change" : "changed", result->hosts);
    }
}

static void
print_discovery(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
                const GError *error G_GNUC_UNUSED)
{
    const struct wiring_discover_result *result = call->result;

    if (result->recorded) {
        printf("%u InfiniBand port(s) recorded.\n", result->recorded);
    }
}

static void
print_fabric(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
             const GError *error G_GNUC_UNUSED)
{
    const struct fabric_show_result *result = call->result;

    print_report_table(&result->heading);
    putchar('\n');
    if (result->partitions.rows) {
        print_report_table(&result->partitions);
        putchar('\n');
    }
    print_report_table(&result->report);
}

static void
print_fabric_change(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
                    const GError *error G_GNUC_UNUSED)
{
    const struct job_report *report = call->result;
    const char *next = json_text_at(report->json, "next");

    if (report->rows) {
        print_report_table(report);
    }
    if (next) {
        printf("Fabric %s is %s. Next, %s.\n", json_text_at(report->json, "name"),
               call->type == &fabric_add_job ? "registered" : "removed", next);
    }
}

static void
print_enforcement(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
                  const GError *error G_GNUC_UNUSED)
{
    const struct enforce_request *request = call->request;
    const struct enforce_result *result = call->result;

    if (result->removed) {
        printf("The default partition of %s is removed.\n", request->name);
    } else if (!result->was_there) {
        printf("%s has no default partition.\n", request->name);
    } else if (!json_array_size(result->report.rows)) {
        printf("No GPU in the default partition of %s is in use.\n", request->name);
    }
}

static void
print_adoption(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
               const GError *error)
{
    const struct adopt_result *result = call->result;

    if (!error && result->adopted) {
        printf("%d adopted. 'onefabric sync --dry-run' shows what enforcing would change.\n",
               result->adopted);
    }
}

static void
print_maintenance_start(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
                        const GError *error G_GNUC_UNUSED)
{
    const struct maintenance_request *request = call->request;
    const struct maintenance_result *result = call->result;

    printf("The %s %s in maintenance. %s\n", result->place, request->dry_run ? "would be" : "is",
           json_array_size(result->report.rows) ? "Affected:" : "No VM is affected.");
    print_report_table(&result->report);
    if ((request->plane || (request->leaf && !request->port)) && !request->dry_run) {
        puts(
            "Wait 60 seconds before you cut its power, or it may come back without its last change.");
    }
}

static void
print_unfit_clear(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
                  const GError *error G_GNUC_UNUSED)
{
    const struct job_report *report = call->result;

    printf("%d link(s) cleared.\n", json_int_at(report->json, "cleared", 0));
    if (json_array_size(report->rows)) {
        puts("These stay unfit until the daemon reads them without a fault:");
        print_report_table(report);
    }
}

static void
print_maintenance_end(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
                      const GError *error G_GNUC_UNUSED)
{
    const struct maintenance_result *result = call->result;

    printf("The %s %s\n", result->place,
           result->ended ? "is out of maintenance; 'onefabric sync' repairs it."
                         : "has no maintenance of its own; see 'onefabric maintenance list'.");
}

static void
print_tenant_change(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
                    const GError *error G_GNUC_UNUSED)
{
    const struct tenant_result *result = call->result;
    g_autofree char *line = text_one_line(result->summary);

    puts(line);
}

static void
print_tenant(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
             const GError *error G_GNUC_UNUSED)
{
    const struct tenant_show_result *result = call->result;

    print_report_table(&result->heading);
    putchar('\n');
    print_report_table(&result->report);
}

static const struct {
    const struct job_type *type;
    print_fn *print;
} printers[] = {
    {&status_job, print_status},
    {&why_job, print_why},
    {&capacity_job, print_capacity},
    {&list_job, print_transcript},
    {&activate_job, print_transcript},
    {&deactivate_job, print_transcript},
    {&audit_job, print_transcript},
    {&exec_job, print_transcript},
    {&sync_job, print_sync},
    {&verify_job, print_verify},
    {&reach_job, print_reach},
    {&links_job, print_links},
    {&log_job, print_log},
    {&report_job, print_tenant_report},
    {&usage_job, print_usage},
    {&doctor_job, print_doctor},
    {&repair_job, print_repair},
    {&setup_job, print_setup},
    {&selftest_job, print_selftest},
    {&pod_plan_job, print_pod_plan},
    {&pod_check_job, print_pod_check},
    {&wiring_import_job, print_wiring},
    {&wiring_approve_job, print_wiring},
    {&wiring_remove_job, print_wiring},
    {&wiring_export_job, print_csv},
    {&wiring_discover_job, print_discovery},
    {&fabric_add_job, print_fabric_change},
    {&fabric_show_job, print_fabric},
    {&fabric_remove_job, print_fabric_change},
    {&fabric_enforce_job, print_enforcement},
    {&adopt_job, print_adoption},
    {&maintenance_start_job, print_maintenance_start},
    {&maintenance_end_job, print_maintenance_end},
    {&unfit_clear_job, print_unfit_clear},
    {&tenant_show_job, print_tenant},
    {&tenant_create_job, print_tenant_change},
    {&tenant_update_job, print_tenant_change},
    {&tenant_assign_job, print_tenant_change},
    {&tenant_release_job, print_tenant_change},
    {&tenant_suspend_job, print_tenant_change},
    {&tenant_resume_job, print_tenant_change},
    {&tenant_delete_job, print_tenant_change},
};

void
print_result(const struct job_call *call, const struct settings *settings, const GError *error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(printers); i++) {
        if (printers[i].type == call->type) {
            printers[i].print(call, settings, error);
            return;
        }
    }
    print_report_table(call->result);
}

void
print_preview(const struct job_call *call, const struct job_report *plan)
{
    if (call->type == &repair_job) {
        preview_repair(call, plan);
    } else {
        print_report_table(plan);
    }
}

#include "jobs/sync.h"

#include "audit/audit.h"
#include "cabling/approve.h"
#include "jobs/repair.h"
#include "jobs/sightings.h"
#include "jobs/verify.h"
#include "placement/guest_context.h"
#include "placement/repin.h"
#include "sync/retries.h"
#include "tenant/change.h"
#include "util/each.h"

static const char *const columns[] = {"tenant", "vm",      "host",   "device", "found",
                                      "wanted", "verdict", "change", "detail", NULL};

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
show_and_ask(const struct job_context *context, const GPtrArray *report, const char *deed)
{
    if (!context->caller.ask) {
        return false;
    }

    g_autoptr(GPtrArray) findings = without_quiet_findings(report);
    struct job_report plan = {0};

    job_report_rows(&plan, "findings", report_to_json(findings), columns);
    job_preview(context, &plan);
    job_report_clear(&plan);
    return job_confirm(context, false, deed);
}

/* A suspension is the operator's own order, and a host that only observes is not changed. */
static bool
is_taken_away(const struct finding *finding)
{
    return finding->found_network && finding->outcome == OUTCOME_PLANNED &&
           finding->verdict == VERDICT_LEAK && !finding->observed && !finding->revoked;
}

/* Losing many ports at once is more often a fault in what oned says than a real change. */
bool
sync_check_brake(const struct job_context *context, bool yes, const GPtrArray *report,
                 GError **error)
{
    int limit = context->settings->max_removal_percent;
    int attached = 0;
    int taken_away = 0;

    FOR_EACH (struct finding, finding, report) {
        attached += finding->found_network != 0;
        taken_away += is_taken_away(finding);
    }
    if (yes || 100 * taken_away <= limit * attached) {
        return true;
    }

    g_autofree char *warning = g_strdup_printf(
        "would take %d of %d attached ports away, more than max_removal_percent (%d)", taken_away,
        attached, limit);

    if (show_and_ask(context, report, warning)) {
        return true;
    }
    audit_record(context->settings, context->actor, "refusal", "refused",
                 &(struct finding){.host_id = -1, .vm_id = -1, .detail = warning});
    return fail(error, ERROR_FAILED,
                "sync %s, so it did not carry out that plan; check it, then add --yes", warning);
}

void
sync_finish_old_work(const struct job_context *context, bool whole_cloud, GPtrArray *report)
{
    struct sync sync = job_sync_of(context);
    g_autoptr(GError) error = NULL;

    if (!wiring_lock_clean_up(&sync, &error) || !cabling_approve_existing(&sync, &error)) {
        finding_fail(report_add(report, NULL, NULL, NULL, "wiring"), error->message);
    }
    /* A tenant spans all hosts. */
    if (whole_cloud) {
        tenancy_finish_all(&sync, report);
    }
}

/* Nothing is placed on an offline host, and nothing there is heard from. */
void
sync_tend(const struct job_context *context, const struct sync *sync, const GPtrArray *hosts,
          const GPtrArray *survey, bool dry_run, GPtrArray *report)
{
    g_autoptr(GPtrArray) online = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        if (!host->offline) {
            g_ptr_array_add(online, host);
        }
    }
    repair_cordon_dead_hosts(context, online, dry_run, report);
    if (!dry_run) {
        const struct placer placer = {context->settings, context->one, context->actor};

        repin_sweep(&placer, online, report);
        guest_context_restore(&placer, online, report);
    }
    retries_run(sync, hosts, survey, dry_run, report);
}

/* Only a proof takes a leak off the record, and 'status' tells of it until then. */
static void
recheck_recorded_leaks(const struct job_context *context)
{
    g_autoptr(json_t) leaks = sightings_list();
    struct survey_result result = {0};

    if (json_array_size(leaks)) {
        job_verify(context, &(struct verify_request){.vm = -1}, &result, NULL);
        job_report_clear(&result.report);
    }
}

enum exit_status
job_sync(const struct job_context *context, const struct sync_request *request,
         struct survey_result *result, GError **error)
{
    g_auto(survey_t) survey = {0};
    g_autoptr(GPtrArray) other_work = report_new();

    if (!request->dry_run) {
        sync_finish_old_work(context, selection_is_whole_cloud(&request->selection), other_work);
    }
    if (!survey_take(context, &request->selection, false, &survey, error)) {
        return STATUS_FAILED;
    }
    /* The brake holds back only the plan for the devices. */
    if (!request->dry_run && sync_check_brake(context, request->yes, survey.report, error)) {
        sync_repair(&survey.sync, survey.hosts, survey.report);
    }
    survey_vnets(&survey, &request->selection, !request->dry_run, other_work);
    sync_tend(context, &survey.sync, survey.hosts, survey.report, request->dry_run, other_work);
    g_ptr_array_extend_and_steal(survey.report, g_steal_pointer(&other_work));

    g_autoptr(GPtrArray) findings = without_quiet_findings(survey.report);

    if (survey_conclude(&survey, findings, columns, result) == STATUS_OK && !request->dry_run) {
        recheck_recorded_leaks(context);
    }
    return result->status;
}

JOB_DEFINE_RUN(job_sync)

static const struct job_member members[] = {
    SELECTION_MEMBERS(struct sync_request, "Change only the devices of"),
    JOB_FLAG_MEMBER(struct sync_request, dry_run, "dry-run", "Print the plan and change nothing"),
    JOB_FLAG_MEMBER(struct sync_request, yes, "yes",
                    "Go on even if more than max_removal_percent of the ports are taken away"),
    {0},
};

const struct job_type sync_job = {
    .name = "sync",
    .summary = "Make the fabrics match OpenNebula",
    .example = "--cluster rail-a --dry-run",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct sync_request),
    .result_size = sizeof(struct survey_result),
    .run = job_sync_untyped,
};

#include "jobs/survey.h"

#include "jobs/prove.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "tenant/assign.h"
#include "tenant/vnet_survey.h"
#include "util/each.h"

void
survey_clear(struct survey *survey)
{
    g_clear_pointer(&survey->sync.cloud_wiring, g_hash_table_unref);
    g_clear_pointer(&survey->sync.hosts_with_notes, g_array_unref);
    g_clear_pointer(&survey->sync.observation, observation_free);
    g_clear_pointer(&survey->hosts, g_ptr_array_unref);
    g_clear_pointer(&survey->not_covered, json_decref);
    g_clear_pointer(&survey->report, g_ptr_array_unref);
}

/* An object whose keys are their names. */
static json_t *
hosts_with_devices(const GPtrArray *hosts)
{
    json_t *names = json_object();

    FOR_EACH (struct host, host, hosts) {
        if (host->devices->len || host->wires->len) {
            json_object_set_new(names, host->name, json_true());
        }
    }
    return names;
}

json_t *
survey_list_not_covered(const struct survey *survey, json_t *all_names)
{
    g_autoptr(json_t) unread = all_names ? json_copy(all_names) : json_object();
    json_t *names = json_array();
    const char *name = NULL;
    json_t *value = NULL;

    FOR_EACH (struct host, host, survey->hosts) {
        json_object_del(unread, host->name);
    }
    FOR_EACH (struct finding, finding, survey->report) {
        if (finding->not_covered) {
            json_object_set_new(unread, finding->host, json_true());
        }
    }
    json_object_foreach (unread, name, value) {
        json_array_append_new(names, json_text(name));
    }
    return names;
}

bool
survey_take(const struct job_context *context, const struct host_selection *selection,
            bool with_evidence, struct survey *survey, GError **error)
{
    g_autoptr(GPtrArray) tenants = NULL;
    g_autoptr(GError) no_tenants = NULL;
    g_autoptr(GPtrArray) deleted = report_new();

    /* Read first, so that no assignment is of a host that is too new to be known. */
    if (selection_is_whole_cloud(selection)) {
        tenants = one_read_tenants(context->one, &no_tenants);
    }
    if (no_tenants) {
        finding_fail(report_add(deleted, NULL, NULL, NULL, "assignments"), no_tenants->message);
    }
    survey->hosts = one_read_hosts(context->one, error);
    if (!survey->hosts) {
        return false;
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        assign_report_deleted_hosts(tenant, survey->hosts, deleted);
    }
    survey->sync = job_sync_of(context);
    survey->sync.cloud_wiring = hosts_wiring(survey->hosts);
    survey->sync.hosts_with_notes = g_array_new(FALSE, FALSE, sizeof(int));
    survey->sync.wants_evidence = with_evidence;
    if (with_evidence) {
        survey->sync.witness = prove_witness;
        survey->sync.observation = prove_begin(context, survey->hosts);
    }

    g_autoptr(json_t) all_names = hosts_with_devices(survey->hosts);

    if (!selection_narrow_with_offline(context, selection, survey->hosts, error) ||
        !selection_keep_fabric_hosts(survey->hosts, error)) {
        return false;
    }
    survey->report = sync_survey(&survey->sync, survey->hosts);
    g_ptr_array_extend_and_steal(survey->report, g_steal_pointer(&deleted));
    survey->not_covered = survey_list_not_covered(survey, all_names);
    return true;
}

void
survey_vnets(const struct survey *survey, const struct host_selection *selection, bool repair,
             GPtrArray *report)
{
    vnet_survey(&survey->sync, selection_is_whole_cloud(selection) ? NULL : survey->hosts, repair,
                report);
}

static struct finding_counts
count_findings(const GPtrArray *findings)
{
    struct finding_counts counts = {0};

    FOR_EACH (struct finding, finding, findings) {
        bool fault = finding_status(finding) == STATUS_FAILED;

        counts.done += finding->outcome == OUTCOME_DONE;
        counts.planned += finding->outcome == OUTCOME_PLANNED;
        counts.leaks += fault && finding->verdict == VERDICT_LEAK;
        counts.faults += fault && finding->verdict != VERDICT_LEAK;
        counts.unknown += finding_status(finding) == STATUS_UNKNOWN;
    }
    return counts;
}

enum exit_status
survey_conclude(const struct survey *survey, const GPtrArray *findings, const char *const *columns,
                struct survey_result *result)
{
    static const char *const status_names[] = {
        [STATUS_OK] = "ok", [STATUS_FAILED] = "fault", [STATUS_UNKNOWN] = "unknown"};

    result->status = report_status(findings);
    result->counts = count_findings(findings);
    result->not_covered = survey->not_covered;
    job_report_table(&result->report, report_to_json(findings), columns);
    result->report.json =
        json_pack("{s:s, s:O, s:O}", "status", status_names[result->status], "findings",
                  result->report.rows, "not_covered", survey->not_covered);
    return result->status;
}

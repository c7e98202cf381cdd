#include "jobs/verify.h"

#include "jobs/prove.h"
#include "jobs/sightings.h"
#include "jobs/verdicts.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "planes/planes.h"
#include "proof/path.h"
#include "tenant/change.h"
#include "util/each.h"

static struct tenant *
read_tenant(struct one *one, const char *name, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(one, error);

    if (!tenants) {
        return NULL;
    }

    const struct tenant *tenant = tenancy_find(tenants, name, error);

    return tenant ? tenant_copy(tenant) : NULL;
}

/* Any other trouble with the VM shows in the findings. */
static bool
check_vm_exists(struct one *one, int id, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(vm_t) vm G_GNUC_UNUSED = one_read_vm(one, id, &cause);

    if (error_is(cause, ERROR_NOT_FOUND)) {
        return fail(error, ERROR_USAGE, "there is no VM %d", id);
    }
    return true;
}

/* Whether the request is about this tenant, which is interned or NULL. */
static bool
is_selected(const struct observation *observation, const struct verify_request *request,
            const char *tenant)
{
    if (request->tenant && g_strcmp0(request->tenant, tenant) != 0) {
        return false;
    }
    if (request->vm < 0) {
        return true;
    }
    FOR_EACH (struct vertex, vertex, observation->vertices) {
        if (tenant && vertex->holder.vm_id == request->vm && vertex->holder.tenant == tenant) {
            return true;
        }
    }
    return false;
}

static void
narrow_paths(GPtrArray *paths, const struct observation *observation,
             const struct verify_request *request)
{
    for (guint i = paths->len; i > 0; i--) {
        const struct path *path = paths->pdata[i - 1];

        if (!is_selected(observation, request, vertex_tenant(path->from)) &&
            !is_selected(observation, request, vertex_tenant(path->to))) {
            g_ptr_array_remove_index(paths, i - 1);
        }
    }
}

static json_t *
paths_to_json(const GPtrArray *paths, bool with_doubt)
{
    json_t *list = json_array();

    FOR_EACH (struct path, path, paths) {
        if ((path->doubt != NULL) == with_doubt) {
            json_array_append_new(
                list, json_pack("{s:[o, o], s:o, s:o, s:o}", "tenants",
                                json_text(vertex_tenant(path->from)),
                                json_text(vertex_tenant(path->to)), "plane", json_text(path->plane),
                                "path", json_text(path->text), "doubt", json_text(path->doubt)));
        }
    }
    return list;
}

static json_t *
proof_to_json(const struct observation *observation, const GPtrArray *paths)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "leaks", paths_to_json(paths, false), "doubts",
                     paths_to_json(paths, true), "covered",
                     prove_notes_to_json(observation->covered), "unseen",
                     prove_notes_to_json(observation->unseen), "warnings",
                     prove_notes_to_json(observation->warnings));
}

/* The planes have mostly met the same trouble, and have said so. */
static void
report_obstacle(GPtrArray *report, const struct observation_note *obstacle)
{
    if (obstacle && report_status(report) == STATUS_OK) {
        finding_judge(report_add(report, obstacle->plane, NULL, NULL, "proof"), VERDICT_UNKNOWN,
                      "not seen: %s", obstacle->text);
    }
}

/* A part of the cloud proves nothing of a tenant. */
static json_t *
judge_tenants(const struct survey *survey, const struct verify_request *request,
              const GPtrArray *paths)
{
    const struct observation *observation = survey->sync.observation;
    g_autoptr(GPtrArray) tenants = g_ptr_array_new();

    FOR_EACH (struct tenant, tenant, observation->tenants) {
        if (selection_is_whole_cloud(&request->selection) &&
            is_selected(observation, request, g_intern_string(tenant->name))) {
            g_ptr_array_add(tenants, tenant);
        }
    }
    return verdicts_by_tenant(tenants, survey->report, paths,
                              prove_find_obstacle(observation) != NULL);
}

enum exit_status
verify_conclude(const struct job_context *context, const struct verify_request *request,
                const struct tenant *tenant, const struct survey *survey,
                struct survey_result *result)
{
    static const char *const columns[] = {"tenant", "vm",      "host",   "device", "wanted",
                                          "found",  "verdict", "detail", NULL};
    bool is_whole_cloud = selection_is_whole_cloud(&request->selection);

    planes_conclude(survey->report);
    prove_observe(&survey->sync, survey->hosts, is_whole_cloud);

    const struct observation *observation = survey->sync.observation;
    g_autoptr(GPtrArray) paths = prove_find_leaks(&survey->sync, survey->hosts);
    json_t *verdicts = judge_tenants(survey, request, paths);

    sightings_record(context->settings, context->actor,
                     &(struct sighting){observation->tenants, survey->report, paths, is_whole_cloud,
                                        survey->repeated_paths, survey->holds_from,
                                        prove_find_obstacle(observation) != NULL});
    verdicts_narrow(survey->report, tenant, request->vm);
    narrow_paths(paths, observation, request);
    verdicts_add_paths(survey->report, paths, observation->tenants);
    report_obstacle(survey->report, prove_find_obstacle(observation));
    survey_conclude(survey, survey->report, columns, result);
    json_object_set_new(result->report.json, "tenants", verdicts);
    json_object_set_new(result->report.json, "proof", proof_to_json(observation, paths));
    return result->status;
}

enum exit_status
job_verify(const struct job_context *context, const struct verify_request *request,
           struct survey_result *result, GError **error)
{
    g_auto(survey_t) survey = {0};
    g_autoptr(tenant_t) tenant = NULL;

    if (request->tenant) {
        tenant = read_tenant(context->one, request->tenant, error);
        if (!tenant) {
            return STATUS_FAILED;
        }
    }
    if (request->vm >= 0 && !check_vm_exists(context->one, request->vm, error)) {
        return STATUS_FAILED;
    }
    if (!survey_take(context, &request->selection, true, &survey, error)) {
        return STATUS_FAILED;
    }
    survey_vnets(&survey, &request->selection, false, survey.report);
    return verify_conclude(context, request, tenant, &survey, result);
}

JOB_DEFINE_RUN(job_verify)

static const struct job_member members[] = {
    SELECTION_MEMBERS(struct verify_request, "Read only the devices of"),
    JOB_MEMBER(struct verify_request, tenant, "tenant", JOB_TEXT, "NAME", "alice",
               "Show only this tenant's devices, and the leaks that may reach them"),
    JOB_NUMBER_MEMBER(struct verify_request, vm, "vm", &job_range_vm, "ID", "42",
                      "Show only this VM's devices, and the leaks that may reach them"),
    {0},
};

const struct job_type verify_job = {
    .name = "verify",
    .summary = "Prove from the devices that no tenant can reach another",
    .example = "--tenant alice",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct verify_request),
    .result_size = sizeof(struct survey_result),
    .run = job_verify_untyped,
};

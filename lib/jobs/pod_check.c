#include "jobs/pod_check.h"

#include "jobs/pod_check_keys.h"
#include "jobs/selection.h"
#include "one/tenants.h"
#include "planes/pod_checker.h"
#include "planes/spines.h"
#include "pod/build.h"
#include "util/each.h"

static struct pod *
read_plan(const struct job_context *context, const char *given, GError **error)
{
    g_autofree char *path = plan_file_of(given);
    g_autofree char *text = job_read_file(context, path, POD_CONF_MAX_BYTES, error);

    if (!text) {
        return NULL;
    }

    struct pod *plan = pod_from_text(text, error);

    if (!plan) {
        g_prefix_error(error, "%s: ", path);
    }
    return plan;
}

static enum exit_status
status_of(const json_t *findings)
{
    enum exit_status status = STATUS_OK;
    size_t index = 0;
    json_t *finding = NULL;

    json_array_foreach (findings, index, finding) {
        const char *result = json_text_at(finding, "result");

        if (g_str_equal(result, "fault")) {
            return STATUS_FAILED;
        }
        if (g_str_equal(result, "unknown")) {
            status = STATUS_UNKNOWN;
        }
    }
    return status;
}

static enum exit_status
check(const struct job_context *context, const struct pod_check_request *request,
      const struct pod_subject *subject, struct job_report *result, GError **error)
{
    static const char *const columns[] = {"result", "check",    "switch", "address",  "ports",
                                          "detail", "commands", "deed",   "disturbs", NULL};

    if (request->record_keys &&
        !pod_record_host_keys(context, subject->switches, request->yes, error)) {
        return STATUS_FAILED;
    }

    json_t *all = json_pack("{s:b, s:[], s:[], s:[], s:[]}", "planned", subject->plan != NULL,
                            "switches", "findings", "covered", "not_covered");
    const char *name = NULL;
    json_t *list = NULL;

    FOR_EACH_PLANE (plane) {
        if (!plane->pod_checker) {
            continue;
        }

        g_autoptr(json_t) own = plane->pod_checker->check(subject);

        json_object_foreach (own, name, list) {
            json_array_extend(json_at(all, name), list);
        }
    }
    job_report_table(result, json_incref(json_at(all, "findings")), columns);
    result->json = all;
    return status_of(result->rows);
}

static enum exit_status
check_plan(const struct job_context *context, const struct pod_check_request *request,
           struct job_report *result, GError **error)
{
    g_autoptr(pod_t) plan = read_plan(context, request->plan, error);
    g_autoptr(GPtrArray) switches = g_ptr_array_new_with_free_func(g_free);

    if (!plan) {
        return STATUS_USAGE;
    }
    FOR_EACH (struct pod_switch, device, plan->switches) {
        g_ptr_array_add(switches, g_strdup(ip_format(device->management).text));
    }
    return check(context, request,
                 &(struct pod_subject){context->settings, plan, switches, NULL, NULL}, result,
                 error);
}

static GPtrArray *
list_switches(const struct job_context *context, const struct pod_check_request *request,
              const GPtrArray *hosts, GError **error)
{
    GError *cause = NULL;
    g_autoptr(GPtrArray) named = spines_list(context->settings, &cause);

    if (cause) {
        g_propagate_error(error, cause);
        return NULL;
    }
    for (char **address = request->switches; address && *address; address++) {
        g_ptr_array_add(named, g_strdup(*address));
    }
    g_ptr_array_add(named, NULL);
    return selection_leaves(hosts, (char *const *)named->pdata, error);
}

static enum exit_status
check_wiring(const struct job_context *context, const struct pod_check_request *request,
             struct job_report *result, GError **error)
{
    g_autoptr(GPtrArray) hosts = selection_read_all(context, error);

    if (!hosts) {
        return STATUS_UNKNOWN;
    }

    g_autoptr(GPtrArray) switches = list_switches(context, request, hosts, error);

    if (!switches) {
        return STATUS_USAGE;
    }
    if (!switches->len) {
        error_set(
            error, ERROR_USAGE,
            "no host is wired to a leaf yet; give --plan, or name the switches with --switch");
        return STATUS_USAGE;
    }

    g_autoptr(GPtrArray) tenants = one_read_tenants(context->one, error);

    if (!tenants) {
        return STATUS_UNKNOWN;
    }
    return check(context, request,
                 &(struct pod_subject){context->settings, NULL, switches, hosts, tenants}, result,
                 error);
}

enum exit_status
job_pod_check(const struct job_context *context, const struct pod_check_request *request,
              struct job_report *result, GError **error)
{
    if (request->plan && request->switches) {
        error_set(error, ERROR_USAGE, "a plan names all switches, so --plan goes without --switch");
        return STATUS_USAGE;
    }
    if (request->plan) {
        return check_plan(context, request, result, error);
    }
    return check_wiring(context, request, result, error);
}

static bool
works_without_oned(const void *request)
{
    return ((const struct pod_check_request *)request)->plan != NULL;
}

JOB_DEFINE_RUN(job_pod_check)

static const struct job_member members[] = {
    JOB_MEMBER(struct pod_check_request, plan, "plan", JOB_PATH, "FILE|DIR", "pod1",
               "Compare with this pod.conf, or with the one in this directory"),
    JOB_MEMBER(struct pod_check_request, switches, "switch", JOB_LIST, "ADDRESS", "192.0.2.31",
               "Without a plan, also check this switch, such as a spine"),
    JOB_FLAG_MEMBER(struct pod_check_request, record_keys, "record-keys",
                    "First record the SSH host key of each switch that has none on record"),
    JOB_FLAG_MEMBER(struct pod_check_request, yes, "yes", "Record those keys without asking"),
    {0},
};

const struct job_type pod_check_job = {
    .name = "pod check",
    .summary = "Check the switches' cables, BGP, VNIs, MTU and RoCE",
    .example = "--plan pod1",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct pod_check_request),
    .result_size = sizeof(struct job_report),
    .run = job_pod_check_untyped,
    .works_without_oned = works_without_oned,
};

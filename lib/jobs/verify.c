#include "jobs/verify.h"

#include "one/objects.h"
#include "one/tenants.h"
#include "planes/planes.h"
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

static bool
is_selected(const struct finding *finding, const struct tenant *tenant, int vm_id)
{
    return (!tenant || finding_concerns(finding, tenant)) && (vm_id < 0 || finding->vm_id == vm_id);
}

/* Whether a leak may reach the selection, which is in 'network' and has devices on 'hosts'. */
static bool
may_intrude(const struct finding *leak, int network, GHashTable *hosts)
{
    if (plane_is_within_host(leak->plane)) {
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
 * 'tenant' may be NULL, and 'vm_id' negative. */
static void
narrow_report(GPtrArray *report, const struct tenant *tenant, int vm_id)
{
    int network = tenant ? tenant_network(tenant) : 0;
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct finding, finding, report) {
        if (is_selected(finding, tenant, vm_id)) {
            network = network ? network : finding->wanted_network;
            g_hash_table_add(hosts, GINT_TO_POINTER(finding->host_id));
        }
    }
    for (guint i = report->len; i > 0; i--) {
        const struct finding *finding = report->pdata[i - 1];
        bool intrudes = finding->verdict == VERDICT_LEAK && may_intrude(finding, network, hosts);

        if (!is_selected(finding, tenant, vm_id) && !intrudes &&
            finding->verdict != VERDICT_UNKNOWN) {
            g_ptr_array_remove_index(report, i - 1);
        }
    }
}

enum exit_status
job_verify(const struct job_context *context, const struct verify_request *request,
           struct survey_result *result, GError **error)
{
    static const char *const columns[] = {"tenant", "vm",      "host",   "device", "wanted",
                                          "found",  "verdict", "detail", NULL};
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
    planes_conclude(survey.report);
    narrow_report(survey.report, tenant, request->vm);
    return survey_conclude(&survey, survey.report, columns, result);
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
    .summary = "Show what OpenNebula grants beside what each device has",
    .example = "--tenant alice",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct verify_request),
    .result_size = sizeof(struct survey_result),
    .run = job_verify_untyped,
};

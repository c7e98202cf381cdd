#include "jobs/tenant_edit.h"

#include "util/each.h"

void
tenant_result_clear(void *result)
{
    g_free(((struct tenant_result *)result)->summary);
}

void
tenant_warn_if_degraded(const struct job_context *context, const struct tenant *tenant)
{
    if (tenant->pending) {
        job_complain(
            context,
            "warning: tenant %s is degraded: a fabric is away or a port in maintenance, and 'onefabric sync' finishes the change later",
            tenant->name);
    }
}

void
tenant_edit_clear(struct tenant_edit *edit)
{
    g_clear_pointer(&edit->hosts, g_ptr_array_unref);
    g_clear_pointer(&edit->tenant, tenant_free);
    g_clear_pointer(&edit->tenancy, tenancy_close);
}

bool
tenant_edit_open(struct tenant_edit *edit, const struct job_context *context, const char *name,
                 GError **error)
{
    struct sync sync = job_sync_of(context);

    edit->context = context;
    edit->tenancy = tenancy_open(&sync, error);
    if (!edit->tenancy) {
        return false;
    }
    edit->before = tenancy_find(edit->tenancy->tenants, name, error);
    if (!edit->before) {
        return false;
    }
    edit->tenant = tenant_copy(edit->before);
    return true;
}

/* Returns whether there is any. */
static bool
warn_of_denied_ports(const struct tenant_edit *edit)
{
    bool any = false;

    FOR_EACH (struct finding, finding, edit->tenancy->outcome) {
        if (finding->outcome == OUTCOME_NONE) {
            job_complain(edit->context, "warning: %s of VM %d on %s: %s", finding->device,
                         finding->vm_id, finding->host, finding->detail);
            any = true;
        }
    }
    return any;
}

enum exit_status
tenant_edit_report(const struct tenant_edit *edit, const char *done, struct tenant_result *result)
{
    const struct tenant *after = edit->tenant;

    tenant_warn_if_degraded(edit->context, after);
    if (warn_of_denied_ports(edit) && edit->before->state == TENANT_SUSPENDED &&
        after->state == TENANT_ACTIVE) {
        done = "resumed, but not every VM has its ports back";
    }
    if (after->pending && after->state == TENANT_DELETING) {
        done = "is being deleted";
    }
    result->summary = g_strdup_printf("Tenant %s %s.", after->name, done);
    result->report.json = tenant_to_json(after);
    return STATUS_OK;
}

enum exit_status
tenant_edit_apply(struct tenant_edit *edit, const char *done, struct tenant_result *result,
                  GError **error)
{
    if (!tenancy_change(edit->tenancy, edit->before, edit->tenant, edit->hosts, error)) {
        return STATUS_FAILED;
    }
    return tenant_edit_report(edit, done, result);
}

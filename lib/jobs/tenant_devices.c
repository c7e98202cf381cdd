#include "jobs/tenant_devices.h"

#include "jobs/selection.h"
#include "model/host_mode.h"
#include "tenant/assign.h"
#include "util/each.h"

static bool
choose_hosts(struct tenant_edit *edit, char **named, GError **error)
{
    if (!named) {
        return fail(error, ERROR_USAGE, "give --host, and --device for only some of its devices");
    }
    edit->hosts = g_ptr_array_new();
    g_ptr_array_extend(edit->hosts, edit->tenancy->hosts, NULL, NULL);
    return selection_narrow(edit->context, &(struct host_selection){.hosts = named}, edit->hosts,
                            error);
}

/* Returns whether there is any. */
static bool
warn_of_hosts_that_do_not_enforce(const struct tenant_edit *edit)
{
    bool any = false;

    FOR_EACH (struct host, host, edit->hosts) {
        if (!host_enforces(host)) {
            job_complain(
                edit->context,
                "warning: host %s does not enforce, so this is only recorded; run 'onefabric mode enforce --host %d', then 'onefabric sync'",
                host->name, host->id);
            any = true;
        }
    }
    return any;
}

enum exit_status
job_tenant_assign(const struct job_context *context, const struct tenant_devices_request *request,
                  struct tenant_result *result, GError **error)
{
    g_auto(tenant_edit_t) edit = {0};
    const char *done = "is assigned that";

    if (!tenant_edit_open(&edit, context, request->name, error) ||
        !choose_hosts(&edit, request->hosts, error) ||
        !assign_add(edit.tenancy, edit.tenant, edit.hosts, request->devices, error)) {
        return STATUS_FAILED;
    }
    if (warn_of_hosts_that_do_not_enforce(&edit)) {
        done = "is assigned that, but not every host enforces it";
    } else if (edit.tenant->state == TENANT_SUSPENDED) {
        done = "is assigned that, and gets it when it is resumed";
    }
    return tenant_edit_apply(&edit, done, result, error);
}

static bool
is_released(const struct tenant_edit *edit, const struct host *host, pci_address_t address)
{
    return tenant_is_assigned(edit->before, host->id, address) &&
           !tenant_is_assigned(edit->tenant, host->id, address);
}

static bool
releases_any(const struct tenant_edit *edit)
{
    FOR_EACH (struct host, host, edit->hosts) {
        FOR_EACH_VALUE (struct assignment, assignment, edit->before->assignments) {
            if (assignment->host_id == host->id &&
                (assignment->whole || is_released(edit, host, assignment->address))) {
                return true;
            }
        }
    }
    return false;
}

/* A device that is nobody's is for any tenant's VM, so one that holds it keeps it. */
static bool
warn_of_holders(const struct tenant_edit *edit)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct host, host, edit->hosts) {
        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            if (device->vm_id >= 0 && is_released(edit, host, device->address) &&
                g_hash_table_add(named, GINT_TO_POINTER(device->vm_id))) {
                job_complain(
                    edit->context,
                    "warning: VM %d keeps the devices that it holds on host %s, and their networks; undeploy it, or suspend the tenant",
                    device->vm_id, host->name);
            }
        }
    }
    return g_hash_table_size(named) > 0;
}

/* Returns what completes "Tenant NAME ...", or NULL. */
static const char *
remove_assignments(struct tenant_edit *edit, const struct tenant_devices_request *request,
                   GError **error)
{
    char **named = request->hosts;

    if (named && assign_remove_deleted_hosts(edit->tenant, edit->tenancy->hosts, named) ==
                     g_strv_length(named)) {
        edit->hosts = g_ptr_array_new();
        return "is not assigned that any more; the ports of a deleted host are not checked";
    }
    if (!choose_hosts(edit, named, error) ||
        !assign_remove(edit->tenant, edit->hosts, request->devices, error)) {
        return NULL;
    }

    bool some_only_observe = warn_of_hosts_that_do_not_enforce(edit);

    if (warn_of_holders(edit)) {
        return "is not assigned that any more, but a VM still holds some of it";
    }
    if (some_only_observe) {
        return "is not assigned that any more, but not every host enforces it";
    }
    return releases_any(edit) ? "is not assigned that any more" : "was not assigned that";
}

enum exit_status
job_tenant_release(const struct job_context *context, const struct tenant_devices_request *request,
                   struct tenant_result *result, GError **error)
{
    g_auto(tenant_edit_t) edit = {0};

    if (!tenant_edit_open(&edit, context, request->name, error)) {
        return STATUS_FAILED;
    }

    const char *done = remove_assignments(&edit, request, error);

    if (!done || !tenancy_release(edit.tenancy, edit.before, edit.tenant, edit.hosts, error)) {
        return STATUS_FAILED;
    }
    return tenant_edit_report(&edit, done, result);
}

JOB_DEFINE_RUN(job_tenant_assign)

JOB_DEFINE_RUN(job_tenant_release)

static const struct job_member assign_members[] = {
    JOB_MEMBER(struct tenant_devices_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
               "The tenant that gets them"),
    JOB_MEMBER(struct tenant_devices_request, hosts, "host", JOB_LIST, "ID|NAME", "metal01",
               "The server to give, whole unless there is a --device"),
    JOB_MEMBER(struct tenant_devices_request, devices, "device", JOB_COMMA_LIST, "LIST",
               "0000:18:00.0", "Give only these of its devices, by PCI address, GUID or leaf port"),
    {0},
};

const struct job_type tenant_assign_job = {
    .name = "tenant assign",
    .summary = "Give a tenant whole servers or single devices",
    .example = "alice --host metal01 --device 0000:18:00.0,0000:40:00.0",
    .members = assign_members,
    .request_size = sizeof(struct tenant_devices_request),
    .result_size = sizeof(struct tenant_result),
    .run = job_tenant_assign_untyped,
    .clear = tenant_result_clear,
};

static const struct job_member release_members[] = {
    JOB_MEMBER(struct tenant_devices_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
               "The tenant that has them"),
    JOB_MEMBER(struct tenant_devices_request, hosts, "host", JOB_LIST, "ID|NAME", "metal01",
               "The server to take back; a deleted one by its id"),
    JOB_MEMBER(struct tenant_devices_request, devices, "device", JOB_COMMA_LIST, "LIST",
               "0000:18:00.0",
               "Take back only these of its devices, by PCI address, GUID or leaf port"),
    {0},
};

const struct job_type tenant_release_job = {
    .name = "tenant release",
    .summary = "Take servers or devices back",
    .example = "alice --host metal01",
    .members = release_members,
    .request_size = sizeof(struct tenant_devices_request),
    .result_size = sizeof(struct tenant_result),
    .run = job_tenant_release_untyped,
    .clear = tenant_result_clear,
};

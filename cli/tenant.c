/* The commands that change a tenant. */
#include <stdio.h>

#include "audit/audit.h"
#include "command.h"
#include "tenant/assign.h"
#include "tenant/create.h"
#include "util/each.h"

static void
warn_if_degraded(const struct tenant *tenant)
{
    if (tenant->pending) {
        fprintf(
            stderr,
            "onefabric: warning: tenant %s is degraded: a fabric is away or a port in maintenance, and 'onefabric sync' finishes the change later\n",
            tenant->name);
    }
}

static bool
read_request(const struct context *context, struct tenant_request *request, GError **error)
{
    const struct options *options = &context->options;
    const char *owner = options->group ? options->group : options->user;

    *request = (struct tenant_request){context->arguments[0],
                                       options->vnet,
                                       owner && !*owner ? context->arguments[0] : owner,
                                       options->group != NULL,
                                       options->planes,
                                       options->membership,
                                       options->mtu,
                                       options->description,
                                       options->max_gpus};
    return !options->user || !options->group ||
           fail(error, ERROR_USAGE, "give at most one of --user and --group");
}

enum exit_status
command_tenant_create(const struct context *context, GError **error)
{
    struct sync sync = command_sync_of(context);
    struct tenant_request request;
    bool created = false;
    g_autoptr(tenant_t) tenant = read_request(context, &request, error)
                                     ? tenant_create(&sync, &request, &created, error)
                                     : NULL;

    if (!tenant) {
        return STATUS_FAILED;
    }

    g_autofree char *numbers = tenant_numbers(tenant);
    g_autofree char *owner = owner_text(tenant->uid, tenant->gid);

    warn_if_degraded(tenant);
    if (created && request.vnet) {
        fprintf(
            stderr,
            "onefabric: warning: vNet %d keeps its rights, and unless it is a reservation, every group of the default VDC may use it; 'onefabric verify' reports those who do\n",
            tenant->vnet_id);
    }
    print_summary(context, "Tenant %s %s: %s for %s.", tenant->name, created ? "created" : "exists",
                  numbers, owner);
    if (context->options.json) {
        json_t *object = tenant_to_json(tenant);

        json_object_set_new(object, "created", json_boolean(created));
        print_json(object);
    }
    return STATUS_OK;
}

struct edit {
    const struct context *context;
    struct tenancy *tenancy;
    const struct tenant *before;
    struct tenant *tenant; /* A copy. */
    GPtrArray *hosts;      /* Those that it concerns, or NULL for any. */
    const char *done;      /* The closing words. */
    bool (*change)(struct tenancy *, const struct tenant *before, struct tenant *after,
                   const GPtrArray *hosts, GError **);
};

/* Returns whether there is any. */
static bool
warn_of_denied_ports(const GPtrArray *outcome)
{
    bool any = false;

    FOR_EACH (struct finding, finding, outcome) {
        if (finding->outcome == OUTCOME_NONE) {
            fprintf(stderr, "onefabric: warning: %s of VM %d on %s: %s\n", finding->device,
                    finding->vm_id, finding->host, finding->detail);
            any = true;
        }
    }
    return any;
}

static enum exit_status
run_edit(const struct context *context, bool (*apply)(struct edit *, GError **), const char *done,
         GError **error)
{
    struct sync sync = command_sync_of(context);
    g_autoptr(tenancy_t) tenancy = tenancy_open(&sync, error);
    const struct tenant *before =
        tenancy ? tenancy_find(tenancy->tenants, context->arguments[0], error) : NULL;
    g_autoptr(tenant_t) after = before ? tenant_copy(before) : NULL;
    struct edit edit = {context, tenancy, before, after, NULL, done, tenancy_change};
    bool ok =
        after && apply(&edit, error) && edit.change(tenancy, before, after, edit.hosts, error);

    g_clear_pointer(&edit.hosts, g_ptr_array_unref);
    if (!ok) {
        return STATUS_FAILED;
    }
    warn_if_degraded(after);
    if (warn_of_denied_ports(tenancy->outcome) && before->state == TENANT_SUSPENDED &&
        after->state == TENANT_ACTIVE) {
        edit.done = "resumed, but not every VM has its ports back";
    }
    print_summary(context, "Tenant %s %s.", after->name,
                  after->pending && after->state == TENANT_DELETING ? "is being deleted"
                                                                    : edit.done);
    if (context->options.json) {
        print_json(tenant_to_json(after));
    }
    return STATUS_OK;
}

static bool
update(struct edit *edit, GError **error)
{
    struct tenant_request request;

    if (!read_request(edit->context, &request, error) ||
        (request.owner && !tenancy_check_unused(edit->tenancy, edit->tenant, error)) ||
        !tenant_revise(edit->tenancy, edit->tenant, &request, error)) {
        return false;
    }

    int count = assign_count_gpus(edit->tenant, edit->tenancy->hosts);

    if (edit->tenant->limits_gpus && count > edit->tenant->max_gpus) {
        fprintf(
            stderr,
            "onefabric: warning: tenant %s keeps the %d GPUs that it is assigned, above its limit of %d; see 'onefabric tenant release'\n",
            edit->tenant->name, count, edit->tenant->max_gpus);
    }
    return true;
}

static bool
suspend(struct edit *edit, GError **error G_GNUC_UNUSED)
{
    edit->tenant->state = TENANT_SUSPENDED;
    return true;
}

static bool
resume(struct edit *edit, GError **error G_GNUC_UNUSED)
{
    edit->tenant->state = TENANT_ACTIVE;
    return true;
}

static bool
retire(struct edit *edit, GError **error)
{
    if (!tenancy_check_unused(edit->tenancy, edit->tenant, error)) {
        g_prefix_error(error, "tenant %s: ", edit->tenant->name);
        return false;
    }
    edit->tenant->state = TENANT_DELETING;
    return true;
}

static bool
choose_hosts(struct edit *edit, GError **error)
{
    edit->hosts = g_ptr_array_new();
    g_ptr_array_extend(edit->hosts, edit->tenancy->hosts, NULL, NULL);
    return (edit->context->options.hosts ||
            fail(error, ERROR_USAGE, "give --host, and --device for only some of its devices")) &&
           narrow_hosts(edit->context, edit->hosts, error);
}

/* Returns whether there is any. */
static bool
warn_of_hosts_that_do_not_enforce(const GPtrArray *hosts)
{
    bool any = false;

    FOR_EACH (struct host, host, hosts) {
        if (g_strcmp0(host->reported.mode, "enforce") != 0) {
            fprintf(
                stderr,
                "onefabric: warning: host %d does not enforce, so this is only recorded; run 'onefabric mode enforce --host %d', then 'onefabric sync'\n",
                host->id, host->id);
            any = true;
        }
    }
    return any;
}

static bool
assign(struct edit *edit, GError **error)
{
    if (!choose_hosts(edit, error) || !assign_add(edit->tenancy, edit->tenant, edit->hosts,
                                                  edit->context->options.device, error)) {
        return false;
    }
    if (warn_of_hosts_that_do_not_enforce(edit->hosts)) {
        edit->done = "is assigned that, but not every host enforces it";
    } else if (edit->tenant->state == TENANT_SUSPENDED) {
        edit->done = "is assigned that, and gets it when it is resumed";
    }
    return true;
}

static bool
is_released(const struct edit *edit, const struct host *host, pci_address_t address)
{
    return tenant_is_assigned(edit->before, host->id, address) &&
           !tenant_is_assigned(edit->tenant, host->id, address);
}

static bool
releases_any(const struct edit *edit)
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
warn_of_holders(const struct edit *edit)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct host, host, edit->hosts) {
        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            if (device->vm_id >= 0 && is_released(edit, host, device->address) &&
                g_hash_table_add(named, GINT_TO_POINTER(device->vm_id))) {
                fprintf(
                    stderr,
                    "onefabric: warning: VM %d keeps the devices that it holds on host %d, and their networks; undeploy it, or suspend the tenant\n",
                    device->vm_id, host->id);
            }
        }
    }
    return g_hash_table_size(named) > 0;
}

static bool
release(struct edit *edit, GError **error)
{
    char **named = edit->context->options.hosts;

    edit->change = tenancy_release;
    if (named && assign_remove_deleted_hosts(edit->tenant, edit->tenancy->hosts, named) ==
                     g_strv_length(named)) {
        edit->hosts = g_ptr_array_new();
        edit->done = "is not assigned that any more; the ports of a deleted host are not checked";
        return true;
    }
    if (!choose_hosts(edit, error) ||
        !assign_remove(edit->tenant, edit->hosts, edit->context->options.device, error)) {
        return false;
    }
    if (!releases_any(edit)) {
        edit->done = "was not assigned that";
    }
    if (warn_of_hosts_that_do_not_enforce(edit->hosts)) {
        edit->done = "is not assigned that any more, but not every host enforces it";
    }
    if (warn_of_holders(edit)) {
        edit->done = "is not assigned that any more, but a VM still holds some of it";
    }
    return true;
}

enum exit_status
command_tenant_update(const struct context *context, GError **error)
{
    return run_edit(context, update, "updated", error);
}

enum exit_status
command_tenant_suspend(const struct context *context, GError **error)
{
    return run_edit(context, suspend, "suspended: its ports are parked", error);
}

enum exit_status
command_tenant_resume(const struct context *context, GError **error)
{
    return run_edit(context, resume, "resumed", error);
}

enum exit_status
command_tenant_delete(const struct context *context, GError **error)
{
    return run_edit(context, retire, "deleted", error);
}

enum exit_status
command_tenant_assign(const struct context *context, GError **error)
{
    return run_edit(context, assign, "is assigned that", error);
}

enum exit_status
command_tenant_release(const struct context *context, GError **error)
{
    return run_edit(context, release, "is not assigned that any more", error);
}

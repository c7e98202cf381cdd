#include "jobs/tenant.h"

#include "jobs/names.h"
#include "tenant/assign.h"
#include "tenant/create.h"
#include "util/each.h"

static void
warn_if_degraded(const struct job_context *context, const struct tenant *tenant)
{
    if (tenant->pending) {
        job_complain(
            context,
            "warning: tenant %s is degraded: a fabric is away or a port in maintenance, and 'onefabric sync' finishes the change later",
            tenant->name);
    }
}

static bool
read_settings(const struct tenant_settings_request *request, struct tenant_request *wanted,
              GError **error)
{
    const char *owner = request->group ? request->group : request->user;

    if (request->user && request->group) {
        return fail(error, ERROR_USAGE, "give at most one of --user and --group");
    }
    *wanted = (struct tenant_request){.name = request->name,
                                      .vnet = request->vnet,
                                      .owner = owner && !*owner ? request->name : owner,
                                      .owner_is_group = request->group != NULL,
                                      .planes = request->planes,
                                      .membership = request->membership,
                                      .mtu = request->mtu,
                                      .description = request->description,
                                      .max_gpus = request->max_gpus};
    return true;
}

enum exit_status
job_tenant_create(const struct job_context *context, const struct tenant_settings_request *request,
                  struct tenant_result *result, GError **error)
{
    struct sync sync = job_sync_of(context);
    struct tenant_request wanted;
    bool created = false;

    if (!read_settings(request, &wanted, error)) {
        return STATUS_USAGE;
    }

    g_autoptr(tenant_t) tenant = tenant_create(&sync, &wanted, &created, error);

    if (!tenant) {
        return STATUS_FAILED;
    }
    warn_if_degraded(context, tenant);
    if (created && request->vnet) {
        g_autofree char *vnet = names_of_object(context, ONE_VNET, tenant->vnet_id);

        job_complain(
            context,
            "warning: vNet %s keeps its rights, and unless it is a reservation, every group of the default VDC may use it; 'onefabric verify' reports those who do",
            vnet);
    }

    g_autofree char *numbers = tenant_numbers(tenant);
    g_autofree char *owner = names_of_owner(context, tenant->uid, tenant->gid);

    result->summary = g_strdup_printf("Tenant %s %s: %s for %s.", tenant->name,
                                      created ? "created" : "exists", numbers, owner);
    result->report.json = tenant_to_json(tenant);
    json_object_set_new(result->report.json, "created", json_boolean(created));
    return STATUS_OK;
}

/* A change of a tenant that exists, under the tenants' lock. */
struct tenant_edit {
    const struct job_context *context;
    struct tenancy *tenancy;
    const struct tenant *before;
    struct tenant *tenant; /* A copy, to be edited. */
    GPtrArray *hosts;      /* Those that it concerns, or NULL for any. */
};
typedef struct tenant_edit tenant_edit_t;

static void
edit_clear(struct tenant_edit *edit)
{
    g_clear_pointer(&edit->hosts, g_ptr_array_unref);
    g_clear_pointer(&edit->tenant, tenant_free);
    g_clear_pointer(&edit->tenancy, tenancy_close);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tenant_edit_t, edit_clear)

static bool
edit_open(struct tenant_edit *edit, const struct job_context *context, const char *name,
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

/* 'done' completes "Tenant NAME ...". */
static enum exit_status
edit_report(const struct tenant_edit *edit, const char *done, struct tenant_result *result)
{
    const struct tenant *after = edit->tenant;

    warn_if_degraded(edit->context, after);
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

static enum exit_status
edit_apply(struct tenant_edit *edit, const char *done, struct tenant_result *result, GError **error)
{
    if (!tenancy_change(edit->tenancy, edit->before, edit->tenant, edit->hosts, error)) {
        return STATUS_FAILED;
    }
    return edit_report(edit, done, result);
}

enum exit_status
job_tenant_update(const struct job_context *context, const struct tenant_settings_request *request,
                  struct tenant_result *result, GError **error)
{
    g_auto(tenant_edit_t) edit = {0};

    if (!edit_open(&edit, context, request->name, error)) {
        return STATUS_FAILED;
    }

    struct tenant_request wanted;

    if (!read_settings(request, &wanted, error)) {
        return STATUS_USAGE;
    }
    if (wanted.owner && !tenancy_check_unused(edit.tenancy, edit.tenant, error)) {
        return STATUS_FAILED;
    }
    if (!tenant_revise(edit.tenancy, edit.tenant, &wanted, error)) {
        return STATUS_FAILED;
    }

    int count = assign_count_gpus(edit.tenant, edit.tenancy->hosts);

    if (edit.tenant->limits_gpus && count > edit.tenant->max_gpus) {
        job_complain(
            context,
            "warning: tenant %s keeps the %d GPUs that it is assigned, above its limit of %d; see 'onefabric tenant release'",
            edit.tenant->name, count, edit.tenant->max_gpus);
    }
    return edit_apply(&edit, "updated", result, error);
}

enum exit_status
job_tenant_suspend(const struct job_context *context, const struct tenant_name_request *request,
                   struct tenant_result *result, GError **error)
{
    g_auto(tenant_edit_t) edit = {0};

    if (!edit_open(&edit, context, request->name, error)) {
        return STATUS_FAILED;
    }
    edit.tenant->state = TENANT_SUSPENDED;
    return edit_apply(&edit, "suspended: its ports are parked", result, error);
}

enum exit_status
job_tenant_resume(const struct job_context *context, const struct tenant_name_request *request,
                  struct tenant_result *result, GError **error)
{
    g_auto(tenant_edit_t) edit = {0};

    if (!edit_open(&edit, context, request->name, error)) {
        return STATUS_FAILED;
    }
    edit.tenant->state = TENANT_ACTIVE;
    return edit_apply(&edit, "resumed", result, error);
}

enum exit_status
job_tenant_delete(const struct job_context *context, const struct tenant_name_request *request,
                  struct tenant_result *result, GError **error)
{
    g_auto(tenant_edit_t) edit = {0};

    if (!edit_open(&edit, context, request->name, error)) {
        return STATUS_FAILED;
    }
    if (!tenancy_check_unused(edit.tenancy, edit.tenant, error)) {
        g_prefix_error(error, "tenant %s: ", edit.tenant->name);
        return STATUS_FAILED;
    }
    edit.tenant->state = TENANT_DELETING;
    return edit_apply(&edit, "deleted", result, error);
}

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
        if (g_strcmp0(host->reported.mode, "enforce") != 0) {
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

    if (!edit_open(&edit, context, request->name, error) ||
        !choose_hosts(&edit, request->hosts, error) ||
        !assign_add(edit.tenancy, edit.tenant, edit.hosts, request->devices, error)) {
        return STATUS_FAILED;
    }
    if (warn_of_hosts_that_do_not_enforce(&edit)) {
        done = "is assigned that, but not every host enforces it";
    } else if (edit.tenant->state == TENANT_SUSPENDED) {
        done = "is assigned that, and gets it when it is resumed";
    }
    return edit_apply(&edit, done, result, error);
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

    if (!edit_open(&edit, context, request->name, error)) {
        return STATUS_FAILED;
    }

    const char *done = remove_assignments(&edit, request, error);

    if (!done || !tenancy_release(edit.tenancy, edit.before, edit.tenant, edit.hosts, error)) {
        return STATUS_FAILED;
    }
    return edit_report(&edit, done, result);
}

static void
clear_result(void *result)
{
    g_free(((struct tenant_result *)result)->summary);
}

JOB_DEFINE_RUN(job_tenant_create)

JOB_DEFINE_RUN(job_tenant_update)

JOB_DEFINE_RUN(job_tenant_assign)

JOB_DEFINE_RUN(job_tenant_release)

JOB_DEFINE_RUN(job_tenant_suspend)

JOB_DEFINE_RUN(job_tenant_resume)

JOB_DEFINE_RUN(job_tenant_delete)

static const struct job_member create_members[] = {
    JOB_MEMBER(struct tenant_settings_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
               "The new tenant's name"),
    JOB_MEMBER(struct tenant_settings_request, vnet, "vnet", JOB_TEXT, "ID|NAME", "alice-net",
               "An existing vNet, whose SPX_VNI the tenant gets if it has one"),
    JOB_MEMBER(struct tenant_settings_request, user, "user", JOB_TEXT, "ID|NAME", "alice",
               "The user to give it to; by default the one called NAME"),
    JOB_MEMBER(struct tenant_settings_request, group, "group", JOB_OPTIONAL_TEXT, "ID|NAME",
               "research", "A group instead of a user; by default the one called NAME"),
    JOB_MEMBER(struct tenant_settings_request, planes, "planes", JOB_COMMA_LIST, "LIST",
               "east-west,infiniband",
               "Of east-west, infiniband and north-south; by default all that the site has"),
    JOB_MEMBER(struct tenant_settings_request, membership, "membership", JOB_TEXT, "full|limited",
               "limited", "Its membership in its PKey; limited members cannot reach each other"),
    JOB_MEMBER(struct tenant_settings_request, mtu, "mtu", JOB_TEXT, "2048|4096", "4096",
               "The MTU of its PKey"),
    JOB_MEMBER(struct tenant_settings_request, description, "description", JOB_TEXT, "TEXT",
               "'contract 1207'", "A note on the tenant"),
    JOB_MEMBER(struct tenant_settings_request, max_gpus, "max-gpus", JOB_TEXT, "N", "64",
               "The most GPUs, or their ports, that it may be assigned; -1 for no limit"),
    {0},
};

const struct job_type tenant_create_job = {
    .name = "tenant create",
    .summary = "Give a user or a group a vNet, a VNI, a PKey and a VLAN",
    .example = "alice --mtu 4096",
    .members = create_members,
    .request_size = sizeof(struct tenant_settings_request),
    .result_size = sizeof(struct tenant_result),
    .run = job_tenant_create_untyped,
    .clear = clear_result,
};

static const struct job_member update_members[] = {
    JOB_MEMBER(struct tenant_settings_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
               "The tenant to change"),
    JOB_MEMBER(struct tenant_settings_request, user, "user", JOB_TEXT, "ID|NAME", "bob",
               "Give it to this user, while no VM uses it"),
    JOB_MEMBER(struct tenant_settings_request, group, "group", JOB_OPTIONAL_TEXT, "ID|NAME",
               "research", "Give it to this group instead; by default the one called NAME"),
    JOB_MEMBER(struct tenant_settings_request, planes, "planes", JOB_COMMA_LIST, "LIST",
               "east-west,infiniband",
               "The planes that it is to be on, of east-west, infiniband and north-south"),
    JOB_MEMBER(struct tenant_settings_request, membership, "membership", JOB_TEXT, "full|limited",
               "full", "Its new membership in its PKey; limited members cannot reach each other"),
    JOB_MEMBER(struct tenant_settings_request, mtu, "mtu", JOB_TEXT, "2048|4096", "2048",
               "The new MTU of its PKey"),
    JOB_MEMBER(struct tenant_settings_request, description, "description", JOB_TEXT, "TEXT",
               "'contract 1311'", "A new note on the tenant"),
    JOB_MEMBER(struct tenant_settings_request, max_gpus, "max-gpus", JOB_TEXT, "N", "128",
               "A new limit on the GPUs, or their ports, that it may be assigned; -1 for none"),
    {0},
};

const struct job_type tenant_update_job = {
    .name = "tenant update",
    .summary = "Change a tenant's owner or PKey settings, or add planes",
    .example = "alice --planes east-west,infiniband",
    .members = update_members,
    .request_size = sizeof(struct tenant_settings_request),
    .result_size = sizeof(struct tenant_result),
    .run = job_tenant_update_untyped,
    .clear = clear_result,
};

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
    .clear = clear_result,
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
    .clear = clear_result,
};

static const struct job_member suspend_members[] = {
    JOB_MEMBER(struct tenant_name_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
               "The tenant to suspend"),
    {0},
};

const struct job_type tenant_suspend_job = {
    .name = "tenant suspend",
    .summary = "Park a tenant's ports and refuse its boots",
    .example = "alice",
    .members = suspend_members,
    .request_size = sizeof(struct tenant_name_request),
    .result_size = sizeof(struct tenant_result),
    .run = job_tenant_suspend_untyped,
    .clear = clear_result,
};

static const struct job_member resume_members[] = {
    JOB_MEMBER(struct tenant_name_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
               "The tenant to resume"),
    {0},
};

const struct job_type tenant_resume_job = {
    .name = "tenant resume",
    .summary = "Give a suspended tenant its networks back",
    .example = "alice",
    .members = resume_members,
    .request_size = sizeof(struct tenant_name_request),
    .result_size = sizeof(struct tenant_result),
    .run = job_tenant_resume_untyped,
    .clear = clear_result,
};

static const struct job_member delete_members[] = {
    JOB_MEMBER(struct tenant_name_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
               "The tenant to delete"),
    {0},
};

const struct job_type tenant_delete_job = {
    .name = "tenant delete",
    .summary = "Remove a tenant that no VM uses",
    .example = "alice",
    .members = delete_members,
    .request_size = sizeof(struct tenant_name_request),
    .result_size = sizeof(struct tenant_result),
    .run = job_tenant_delete_untyped,
    .clear = clear_result,
};

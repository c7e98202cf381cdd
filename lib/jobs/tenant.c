#include "jobs/tenant.h"

#include "jobs/names.h"
#include "tenant/assign.h"
#include "tenant/create.h"
#include "util/each.h"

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
                                      .rate = request->rate,
                                      .service_level = request->service_level,
                                      .ipoib = request->ipoib,
                                      .multicast_groups = request->multicast_groups,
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
    tenant_warn_if_degraded(context, tenant);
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

enum exit_status
job_tenant_update(const struct job_context *context, const struct tenant_settings_request *request,
                  struct tenant_result *result, GError **error)
{
    g_auto(tenant_edit_t) edit = {0};

    if (!tenant_edit_open(&edit, context, request->name, error)) {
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
    return tenant_edit_apply(&edit, "updated", result, error);
}

static bool
is_vms_wired_gpu(const GPtrArray *hosts, const struct finding *finding)
{
    FOR_EACH (struct host, host, hosts) {
        if (host->id == finding->host_id && finding->has_address) {
            const struct wire *wire = wiring_find(host->wires, finding->address);

            return wire && role_is_gpu(wire_role(wire)) && finding->vm_id >= 0;
        }
    }
    return false;
}

/* Even a change that has failed may have moved some. */
static void
warn_of_moved_gpus(const struct tenant_edit *edit, const char *consequence)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) vms = g_string_new(NULL);

    FOR_EACH (struct finding, finding, edit->tenancy->outcome) {
        if (finding->outcome == OUTCOME_DONE && is_vms_wired_gpu(edit->tenancy->hosts, finding) &&
            g_hash_table_add(named, GINT_TO_POINTER(finding->vm_id))) {
            g_string_append_printf(vms, "%s%d", vms->len ? ", " : "", finding->vm_id);
        }
    }
    if (vms->len) {
        job_complain(edit->context, "warning: the GPUs of VM %s %s", vms->str, consequence);
    }
}

enum exit_status
job_tenant_suspend(const struct job_context *context, const struct tenant_name_request *request,
                   struct tenant_result *result, GError **error)
{
    g_auto(tenant_edit_t) edit = {0};

    if (!tenant_edit_open(&edit, context, request->name, error)) {
        return STATUS_FAILED;
    }
    edit.tenant->state = TENANT_SUSPENDED;

    enum exit_status status =
        tenant_edit_apply(&edit, "suspended: its ports are parked", result, error);

    warn_of_moved_gpus(
        &edit,
        "have left their NVLink partition and stop working altogether; after 'onefabric tenant resume', such a VM may need a restart");
    return status;
}

enum exit_status
job_tenant_resume(const struct job_context *context, const struct tenant_name_request *request,
                  struct tenant_result *result, GError **error)
{
    g_auto(tenant_edit_t) edit = {0};

    if (!tenant_edit_open(&edit, context, request->name, error)) {
        return STATUS_FAILED;
    }
    edit.tenant->state = TENANT_ACTIVE;

    enum exit_status status = tenant_edit_apply(&edit, "resumed", result, error);

    warn_of_moved_gpus(
        &edit,
        "are back in their NVLink partition, but had stopped working; such a VM may need a restart, by 'onevm poweroff' and 'onevm resume'");
    return status;
}

enum exit_status
job_tenant_delete(const struct job_context *context, const struct tenant_name_request *request,
                  struct tenant_result *result, GError **error)
{
    g_auto(tenant_edit_t) edit = {0};

    if (!tenant_edit_open(&edit, context, request->name, error)) {
        return STATUS_FAILED;
    }
    if (!tenancy_check_unused(edit.tenancy, edit.tenant, error)) {
        g_prefix_error(error, "tenant %s: ", edit.tenant->name);
        return STATUS_FAILED;
    }
    edit.tenant->state = TENANT_DELETING;
    return tenant_edit_apply(&edit, "deleted", result, error);
}

JOB_DEFINE_RUN(job_tenant_create)

JOB_DEFINE_RUN(job_tenant_update)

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
    JOB_MEMBER(
        struct tenant_settings_request, planes, "planes", JOB_COMMA_LIST, "LIST",
        "east-west,infiniband",
        "Of east-west, infiniband, north-south and nvlink; by default all that the site has"),
    JOB_MEMBER(struct tenant_settings_request, membership, "membership", JOB_TEXT, "full|limited",
               "limited", "Its membership in its PKey; limited members cannot reach each other"),
    JOB_MEMBER(struct tenant_settings_request, mtu, "mtu", JOB_TEXT, "2048|4096", "4096",
               "The MTU of its PKey"),
    JOB_MEMBER(struct tenant_settings_request, rate, "rate", JOB_TEXT, "GBPS", "100",
               "The rate of its PKey, in Gb/s"),
    JOB_MEMBER(struct tenant_settings_request, service_level, "service-level", JOB_TEXT, "0-15",
               "1", "The service level of its PKey"),
    JOB_MEMBER(struct tenant_settings_request, ipoib, "ipoib", JOB_TEXT, "yes|no", "no",
               "Whether its PKey carries IP over InfiniBand"),
    JOB_MEMBER(struct tenant_settings_request, multicast_groups, "multicast-groups", JOB_TEXT, "N",
               "16", "The multicast groups that its NVLink partition has in each domain"),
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
    .clear = tenant_result_clear,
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
               "The planes that it is to be on, of east-west, infiniband, north-south and nvlink"),
    JOB_MEMBER(struct tenant_settings_request, membership, "membership", JOB_TEXT, "full|limited",
               "full", "Its new membership in its PKey; limited members cannot reach each other"),
    JOB_MEMBER(struct tenant_settings_request, mtu, "mtu", JOB_TEXT, "2048|4096", "2048",
               "The new MTU of its PKey"),
    JOB_MEMBER(struct tenant_settings_request, rate, "rate", JOB_TEXT, "GBPS", "100",
               "The new rate of its PKey, in Gb/s"),
    JOB_MEMBER(struct tenant_settings_request, service_level, "service-level", JOB_TEXT, "0-15",
               "1", "The new service level of its PKey"),
    JOB_MEMBER(struct tenant_settings_request, ipoib, "ipoib", JOB_TEXT, "yes|no", "no",
               "Whether its PKey is to carry IP over InfiniBand"),
    JOB_MEMBER(struct tenant_settings_request, multicast_groups, "multicast-groups", JOB_TEXT, "N",
               "16",
               "The multicast groups of the NVLink partitions that are made for it from now on"),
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
    .clear = tenant_result_clear,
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
    .clear = tenant_result_clear,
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
    .clear = tenant_result_clear,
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
    .clear = tenant_result_clear,
};

/* tenant create. */
#include <stdio.h>

#include "audit/audit.h"
#include "command.h"
#include "tenant/create.h"

static void
announce(const struct context *context, const struct tenant *tenant, bool created)
{
    bool user = tenant->uid >= 0;
    g_autofree char *grant = g_strdup_printf(
        "VNI %d for %s %d", tenant->vni, user ? "user" : "group", user ? tenant->uid : tenant->gid);

    if (created) {
        audit_record(
            context->settings, context->actor, "tenant", "done",
            &(struct finding){.host_id = -1, .vm_id = -1, .tenant = tenant->name, .wanted = grant});
    }
    if (context->options.json) {
        print_json(json_pack("{s:i, s:s, s:o, s:o, s:i, s:o, s:b}", "id", tenant->id, "name",
                             tenant->name, "user", json_id(tenant->uid), "group",
                             json_id(tenant->gid), "vni", tenant->vni, "vnet",
                             json_id(tenant->vnet_id), "created", created));
    } else {
        printf("Tenant %s %s: %s.\n", tenant->name, created ? "created" : "exists", grant);
    }
}

enum exit_status
command_tenant_create(const struct context *context, GError **error)
{
    const struct options *options = &context->options;
    const char *owner = options->group ? options->group : options->user;
    struct tenant_request request = {
        .name = context->arguments[0],
        .vnet = options->vnet,
        .owner = owner && *owner ? owner : context->arguments[0],
        .owner_is_group = options->group != NULL,
    };
    bool created = false;

    if (!options->vnet || (options->user && options->group)) {
        error_set(error, ERROR_USAGE, "give --vnet, and at most one of --user and --group");
        return STATUS_USAGE;
    }

    struct tenant *tenant = tenant_create(context->one, &request, &created, error);

    if (!tenant) {
        return STATUS_FAILED;
    }
    announce(context, tenant, created);
    tenant_free(tenant);
    return STATUS_OK;
}

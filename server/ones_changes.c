#include "ones_changes.h"

#include "cache.h"
#include "fabrics.h"
#include "ones_assignments.h"
#include "ones_operations.h"
#include "ones_tenants.h"
#include "ones_view.h"
#include "operations.h"

/* As openapi.json's NewFabric.  Without a name, the credentials are only tried. */
static json_t *
as_new_fabric(const json_t *values, const char *user_key, const char *password_key)
{
    return json_pack("{s:O*, s:O*, s:O*, s:O*, s:O*, s:b}", "name", json_at(values, "name"), "url",
                     json_at(values, "ufmUrl"), "user", json_at(values, user_key), "password",
                     json_at(values, password_key), "ca", json_at(values, "ufmCaCertificate"),
                     "dry_run", !json_at(values, "name"));
}

json_t *
ones_add_fabric(struct call *call, GError **error)
{
    g_autoptr(json_t) fabric = as_new_fabric(call->values, "ufmUsername", "ufmPasswordEncrypted");
    g_autoptr(json_t) added = fabrics_add(call, fabric, error);

    if (!added) {
        return NULL;
    }
    return json_pack("{s:s, s:o}", "status", "success", "message",
                     json_sprintf("Fabric added; %s.", json_text_at(added, "next")));
}

json_t *
ones_validate(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) fabric = as_new_fabric(call->values, "username", "password");
    g_autoptr(json_t) answer = fabrics_add(call, fabric, &cause);

    if (!answer) {
        return json_pack("{s:b, s:s, s:o}", "success", false, "message", "UFM could not be used.",
                         "error", json_text(cause->message));
    }
    return json_pack("{s:b, s:s, s:n}", "success", true, "message",
                     "UFM accepts these credentials.", "error");
}

static json_t *
draft_operation(struct call *call, GError **error)
{
    /* The draft must rest on what is so now. */
    cache_flush(call->server->cache);

    const char *route = json_text_at(call->route, "operationId");
    g_autoptr(json_t) overview = ones_overview(call, error);
    json_t *draft = NULL;

    if (!overview) {
        return NULL;
    }
    if (g_str_equal(route, "onesCreate")) {
        draft = ones_draft_create(call, overview, error);
    } else if (g_str_equal(route, "onesDelete")) {
        draft = ones_draft_delete(call, overview, error);
    } else if (g_str_equal(route, "onesServers")) {
        draft = ones_draft_servers(call, overview, error);
    } else {
        draft = ones_draft_ports(call, overview, error);
    }
    if (draft) {
        json_object_set(draft, "fabric", json_at(call->values, "fabric"));
    }
    return draft;
}

json_t *
ones_change(struct call *call, GError **error)
{
    if (json_is_true(json_at(call->values, "enableWebhook"))) {
        return refuse(call, 400, error,
                      "onefabric does not support webhooks; poll /operations/{id}");
    }

    g_autoptr(json_t) operation = operations_request(call, draft_operation, error);

    if (!operation) {
        return NULL;
    }
    return ones_answer_change(call, operation, error);
}

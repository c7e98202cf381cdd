#include "ones_reads.h"

#include "access.h"
#include "ones_view.h"
#include "overview.h"

/* Takes 'session'. */
static json_t *
wrap_session(json_t *session, const char *message)
{
    g_autoptr(json_t) taken = session;

    if (!taken) {
        return NULL;
    }
    return json_pack("{s:{s:s, s:s*, s:b}}", "data", "message", message, "token",
                     json_text_at(session, "token"), "isPwdResetNeeded", false);
}

json_t *
ones_login(struct call *call, GError **error)
{
    return wrap_session(access_sign_in(call, error), "Login successful");
}

json_t *
ones_refresh(struct call *call, GError **error)
{
    return wrap_session(access_renew(call, error), "Token refreshed");
}

json_t *
ones_logout(struct call *call, GError **error)
{
    return wrap_session(access_sign_out(call, error), "Logout successful");
}

json_t *
ones_fabrics(struct call *call, GError **error G_GNUC_UNUSED)
{
    return json_pack("{s:o}", "fabrics", ones_list_fabrics(call->server->settings));
}

json_t *
ones_tenants(struct call *call, GError **error)
{
    g_autoptr(json_t) overview = ones_overview(call, error);
    g_autoptr(json_t) rows = json_array();
    size_t index = 0;
    json_t *tenant = NULL;

    if (!overview) {
        return NULL;
    }
    json_array_foreach (json_at(overview, "tenants"), index, tenant) {
        if (access_may_see(&call->who, tenant)) {
            json_array_append_new(rows,
                                  ones_describe_tenant(tenant, ones_fabric_name(call), overview));
        }
    }
    return json_pack("{s:O}", "tenants", rows);
}

json_t *
ones_tenant(struct call *call, GError **error)
{
    g_autoptr(json_t) overview = ones_overview(call, error);

    if (!overview) {
        return NULL;
    }

    const json_t *tenant =
        overview_tenant(call, overview, json_text_at(call->values, "name"), error);

    if (!tenant) {
        return NULL;
    }
    return json_pack("{s:o}", "tenant",
                     ones_describe_tenant(tenant, ones_fabric_name(call), overview));
}

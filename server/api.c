#include "api.h"

#include "access.h"
#include "last_round.h"
#include "overview.h"
#include "records.h"
#include "util/file.h"

/* The route's schema lets no other kind of file through. */
static const char *
content_type_of(const char *name)
{
    if (g_str_has_suffix(name, ".html")) {
        return "text/html; charset=utf-8";
    }
    if (g_str_has_suffix(name, ".js")) {
        return "text/javascript; charset=utf-8";
    }
    if (g_str_has_suffix(name, ".css")) {
        return "text/css; charset=utf-8";
    }
    return "image/svg+xml";
}

json_t *
api_console(struct call *call, GError **error)
{
    const char *given = json_text_at(call->values, "file");
    const char *name = given ? given : "index.html";
    g_autofree char *path = g_build_filename(call->server->console_dir, name, NULL);
    g_autofree char *text = file_read_text(path, error);

    if (!text) {
        return NULL;
    }
    call->content_type = content_type_of(name);
    return json_string(text);
}

json_t *
api_openapi(struct call *call, GError **error G_GNUC_UNUSED)
{
    return json_incref(call->server->openapi);
}

json_t *
api_hosts(struct call *call, GError **error)
{
    g_autoptr(json_t) overview = overview_get(call->server, error);

    if (!overview) {
        return NULL;
    }
    return json_pack("{s:O}", "hosts", json_at(overview, "hosts"));
}

json_t *
api_tenants(struct call *call, GError **error)
{
    g_autoptr(json_t) overview = overview_get(call->server, error);

    if (!overview) {
        return NULL;
    }

    json_t *shown = json_array();
    size_t index = 0;
    json_t *tenant = NULL;

    json_array_foreach (json_at(overview, "tenants"), index, tenant) {
        if (access_may_see(&call->who, tenant)) {
            json_array_append(shown, tenant);
        }
    }
    return json_pack("{s:o}", "tenants", shown);
}

json_t *
api_tenant(struct call *call, GError **error)
{
    return overview_tenant_detail(call, json_text_at(call->values, "name"), error);
}

json_t *
api_findings(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) round = last_round_get(call->server);

    return excerpt(round, (const char *[]){"time", "status", "detail", "findings", "not_covered",
                                           "tenants", "proof", NULL});
}

json_t *
api_reports(struct call *call, GError **error)
{
    json_t *days = records_list_days(call->server->settings, error);

    if (!days) {
        return NULL;
    }
    return json_pack("{s:o}", "days", days);
}

json_t *
api_report(struct call *call, GError **error)
{
    return records_read_day(call->server->settings, json_text_at(call->values, "day"), error);
}

#include "router.h"

#include "access.h"
#include "api.h"
#include "fabrics.h"
#include "health.h"
#include "job_routes.h"
#include "metrics.h"
#include "ones_changes.h"
#include "ones_inventory.h"
#include "ones_operations.h"
#include "ones_reads.h"
#include "tenant_links.h"
#include "tenant_report.h"
#include "values.h"
#include "vm_why.h"

#define ONES_GATEWAY "/api/fm"

/* A route that is not here has an "x-command". */
static const struct {
    const char *id;
    handler_fn *run;
} handlers[] = {
    {"getConsole", api_console},
    {"getConsoleFile", api_console},
    {"getOpenApi", api_openapi},
    {"signIn", access_sign_in},
    {"getSession", access_describe},
    {"signOut", access_sign_out},
    {"getLive", health_live},
    {"getReady", health_ready},
    {"getHealth", health_report},
    {"getMetrics", metrics_report},
    {"getTenantMetrics", metrics_of_tenants},
    {"listHosts", api_hosts},
    {"listTenants", api_tenants},
    {"getTenant", api_tenant},
    {"getTenantLinks", tenant_links_answer},
    {"getTenantReport", tenant_report_answer},
    {"getVmWhy", vm_why_answer},
    {"getFindings", api_findings},
    {"listReports", api_reports},
    {"getReport", api_report},
    {"listOperations", job_routes_operations},
    {"getOperation", job_routes_operation},
    {"listFabrics", fabrics_list},
    {"registerFabric", fabrics_register},
    {"onesLogin", ones_login},
    {"onesRefresh", ones_refresh},
    {"onesLogout", ones_logout},
    {"onesFabrics", ones_fabrics},
    {"onesAddFabric", ones_add_fabric},
    {"onesValidate", ones_validate},
    {"onesTenants", ones_tenants},
    {"onesTenant", ones_tenant},
    {"onesCreate", ones_change},
    {"onesDelete", ones_change},
    {"onesServers", ones_change},
    {"onesPorts", ones_change},
    {"onesInventoryPorts", ones_inventory_ports},
    {"onesInventoryHosts", ones_inventory_hosts},
    {"onesInventorySync", ones_inventory_sync},
    {"onesAvailable", ones_available},
    {"onesOperation", ones_operation},
};

/* The parameters in the path, as an object of texts; NULL if it does not match. */
static json_t *
match(const char *template, char **segments)
{
    g_auto(GStrv) parts = g_strsplit(template, "/", -1);
    g_autoptr(json_t) found = json_object();
    size_t i = 0;

    for (; parts[i] && segments[i]; i++) {
        g_autofree char *text = g_uri_unescape_string(segments[i], NULL);

        if (*parts[i] == '{' && text && *text) {
            *strchr(parts[i], '}') = '\0';
            json_object_set_new(found, parts[i] + 1, json_text(text));
        } else if (!g_str_equal(parts[i], segments[i])) {
            return NULL;
        }
    }
    if (parts[i] || segments[i]) {
        return NULL;
    }
    return g_steal_pointer(&found);
}

/* Sets call->route, and returns the parameters in its path. */
static json_t *
find_route(struct call *call, GError **error)
{
    bool by_gateway = g_str_has_prefix(call->path, ONES_GATEWAY "/");
    g_auto(GStrv) segments =
        g_strsplit(call->path + (by_gateway ? strlen(ONES_GATEWAY) : 0), "/", 8);
    g_autofree char *method = g_ascii_strdown(call->method, -1);
    const char *template = NULL;
    json_t *item = NULL;

    json_object_foreach (json_at(call->server->openapi, "paths"), template, item) {
        /* The paths that ONES has in two places name both as their servers. */
        if (by_gateway && !json_at(item, "servers")) {
            continue;
        }

        g_autoptr(json_t) found = match(template, segments);

        if (!found) {
            continue;
        }
        call->route = json_object_get(item, method);
        if (!json_is_object(call->route)) {
            return refuse(call, 405, error, "%s does not take %.20s; see /api/v1/openapi.json",
                          template, call->method);
        }
        return g_steal_pointer(&found);
    }
    return refuse(call, 404, error,
                  "onefabric does not support %.200s; /api/v1/openapi.json lists what it does",
                  call->path);
}

json_t *
router_answer(struct call *call, GError **error)
{
    g_autoptr(json_t) in_path = find_route(call, error);

    if (!in_path || !access_check(call, error) || !values_read(call, in_path, error)) {
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++) {
        if (g_str_equal(handlers[i].id, json_text_at(call->route, "operationId"))) {
            return handlers[i].run(call, error);
        }
    }
    return job_routes_answer(call, error);
}

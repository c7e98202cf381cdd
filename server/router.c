#include "router.h"

#include "access.h"
#include "api.h"
#include "fabrics.h"
#include "health.h"
#include "ones.h"
#include "schema.h"

#define ONES_GATEWAY "/api/fm"
#define MAX_DEPTH 8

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
    {"getMetrics", health_metrics},
    {"listHosts", api_hosts},
    {"listTenants", api_tenants},
    {"getTenant", api_tenant},
    {"getFindings", api_findings},
    {"listReports", api_reports},
    {"getReport", api_report},
    {"listOperations", api_operations},
    {"getOperation", api_operation},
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
    {"onesCreate", ones_create},
    {"onesDelete", ones_delete},
    {"onesServers", ones_servers},
    {"onesPorts", ones_ports},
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
    return parts[i] || segments[i] ? NULL : g_steal_pointer(&found);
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
        g_autoptr(json_t) found =
            !by_gateway || json_at(item, "servers") ? match(template, segments) : NULL;

        if (found) {
            call->route = json_object_get(item, method);
            return json_is_object(call->route)
                       ? g_steal_pointer(&found)
                       : refuse(call, 405, error,
                                "%s does not take %.20s; see /api/v1/openapi.json", template,
                                call->method);
        }
    }
    return refuse(call, 404, error,
                  "onefabric does not support %.200s; /api/v1/openapi.json lists what it does",
                  call->path);
}

static bool
take_parameter(struct call *call, const char *place, const char *name, const char *text,
               GError **error)
{
    const json_t *document = call->server->openapi;
    const json_t *parameters = json_at(call->route, "parameters");

    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *parameter = schema_resolve(document, json_array_get(parameters, i));
        const json_t *schema = schema_resolve(document, json_at(parameter, "schema"));
        const json_t *items = schema_resolve(document, json_at(schema, "items"));

        if (!g_str_equal(json_text_at(parameter, "in"), place) ||
            !g_str_equal(json_text_at(parameter, "name"), name)) {
            continue;
        }
        if (!json_object_get(call->values, name)) {
            json_object_set_new(call->values, name,
                                items ? json_array() : schema_convert(schema, text));
        } else if (!items) {
            return fail(error, ERROR_USAGE, "%s is given twice", name);
        }
        if (items) {
            json_array_append_new(json_object_get(call->values, name), schema_convert(items, text));
        }
        return schema_check(document, schema, json_object_get(call->values, name), name, error);
    }
    return fail(error, ERROR_USAGE, "unknown parameter '%.80s'; see /api/v1/openapi.json", name);
}

static bool
take_parameters(struct call *call, json_t *in_path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const char *key = NULL;
    json_t *value = NULL;
    GUriParamsIter iterator;

    json_object_foreach (in_path, key, value) {
        if (!take_parameter(call, "path", key, json_string_value(value), error)) {
            return false;
        }
    }
    g_uri_params_iter_init(&iterator, call->query ? call->query : "", -1, "&",
                           G_URI_PARAMS_WWW_FORM);
    for (;;) {
        g_autofree char *name = NULL;
        g_autofree char *text = NULL;

        if (!g_uri_params_iter_next(&iterator, &name, &text, &cause)) {
            return !cause || fail(error, ERROR_USAGE, "the query is malformed: %s", cause->message);
        }
        if (!take_parameter(call, "query", name, text, error)) {
            return false;
        }
    }
}

static bool
is_too_deep(const json_t *value, int levels_left) /* NOLINT(misc-no-recursion) */
{
    bool deep = !levels_left && (json_is_object(value) || json_is_array(value));
    const char *key = NULL;
    json_t *member = NULL;

    json_object_foreach ((json_t *)value, key, member) {
        deep = deep || is_too_deep(member, levels_left - 1);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        deep = deep || is_too_deep(json_array_get(value, i), levels_left - 1);
    }
    return deep;
}

static bool
take_body(struct call *call, GError **error)
{
    const json_t *document = call->server->openapi;
    const json_t *content =
        json_object_get(json_at(call->route, "requestBody/content"), "application/json");
    const json_t *schema = schema_resolve(document, json_at(content, "schema"));
    const char *text =
        call->body->str + (g_str_has_prefix(call->body->str, "\xef\xbb\xbf") ? 3 : 0);
    json_error_t cause = {0};
    g_autoptr(json_t) body = call->body->len
                                 ? json_loadb(text, call->body->len - (text - call->body->str),
                                              JSON_REJECT_DUPLICATES, &cause)
                                 : json_object();
    const char *key = NULL;
    json_t *value = NULL;

    if (body ? is_too_deep(body, MAX_DEPTH)
             : json_error_code(&cause) == json_error_stack_overflow) {
        return fail(error, ERROR_USAGE, "the body is nested deeper than the limit of %d levels",
                    MAX_DEPTH);
    }
    /* The parser's own message quotes the text, which may be a password. */
    if (!body) {
        return fail(error, ERROR_USAGE,
                    "the body is not JSON in UTF-8, or repeats a member: line %d, column %d",
                    cause.line, cause.column);
    }
    if (!schema) {
        return !json_object_size(body) || fail(error, ERROR_USAGE, "this route takes no body");
    }
    if (!schema_check(document, schema, body, "the body", error)) {
        return false;
    }
    json_object_foreach (body, key, value) {
        if (json_object_get(json_at(schema, "properties"), key) && !json_is_null(value)) {
            json_object_set(call->values, key, value);
        }
    }
    return true;
}

json_t *
router_answer(struct call *call, GError **error)
{
    g_autoptr(json_t) in_path = find_route(call, error);

    if (!in_path || !access_check(call, error) || !take_parameters(call, in_path, error) ||
        !take_body(call, error)) {
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++) {
        if (g_str_equal(handlers[i].id, json_text_at(call->route, "operationId"))) {
            return handlers[i].run(call, error);
        }
    }
    return api_command(call, error);
}

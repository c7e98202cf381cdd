#include "api.h"

#include "access.h"
#include "commands.h"
#include "one/tenants.h"
#include "operations.h"
#include "picture.h"
#include "records.h"
#include "util/file.h"
#include "watch.h"

/* An object with just these members of 'whole'; those that it lacks are null. */
static json_t *
excerpt(const json_t *whole, const char *const *keys)
{
    json_t *part = json_object();

    for (; *keys; keys++) {
        json_object_set(part, *keys, json_at(whole, *keys) ? json_at(whole, *keys) : json_null());
    }
    return part;
}

static json_t *
show_operation(const json_t *operation)
{
    json_t *shown =
        excerpt(operation, (const char *[]){"id", "type", "status", "actor", "tenant", "command",
                                            "attempts", "created", "updated", "completed", "exit",
                                            "result", "error", NULL});

    if (json_int_at(shown, "exit", 0) && !json_text_at(shown, "error")) {
        json_object_set_new(shown, "error", json_string(FAULT_IS_LEFT));
    }
    return shown;
}

/* Takes 'operation'. */
static json_t *
answer_with(struct call *call, json_t *operation, GError **error)
{
    g_autoptr(json_t) last = operations_await(call, operation, error);
    int status = json_int_at(last, "exit", 0);

    if (!last) {
        return NULL;
    }
    call->location = g_strconcat("/api/v1/operations/", json_text_at(last, "id"), NULL);
    call->status = !operation_has_ended(last) ? 202
                   : status == STATUS_OK      ? 200
                   : status == STATUS_USAGE   ? 400
                   : status == STATUS_FAILED  ? 409
                                              : 503;
    return show_operation(last);
}

/* Nothing else is read, so that no trouble with hosts or VMs stands in the way of a suspend. */
static bool
check_tenant_exists(struct one *one, const char *name, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) tenants = one_read_tenants(one, &cause);

    if (!tenants) {
        return fail(error, ERROR_UNKNOWN, "%s", cause->message);
    }
    return tenants_find_name(tenants, name) ||
           fail(error, ERROR_NOT_FOUND, "there is no tenant '%s'", name);
}

json_t *
api_command(struct call *call, GError **error)
{
    const char *argument_key = json_text_at(call->route, "x-argument");
    const char *input_key = json_text_at(call->route, "x-input");
    const char *type = json_text_at(call->route, "x-type");
    const json_t *given = argument_key ? json_at(call->values, argument_key) : NULL;
    const char *input = input_key ? json_text_at(call->values, input_key) : NULL;
    const char *tenant = g_strcmp0(argument_key, "name") == 0 ? json_string_value(given) : NULL;
    g_autoptr(json_t) options = json_copy(call->values);

    json_object_del(options, argument_key ? argument_key : "");
    json_object_del(options, input_key ? input_key : "");

    g_autoptr(json_t) words = commands_compose(json_text_at(call->route, "x-command"),
                                               input ? "-" : json_string_value(given), options);

    if (!type || json_is_true(json_at(options, "dry_run"))) {
        call->content_type =
            json_is_true(json_at(options, "csv")) ? "text/csv; charset=utf-8" : NULL;
        call->outcome = commands_read(call->server, words, input, error);
        return json_incref(json_at(call->outcome, "result"));
    }

    json_t *operation = operations_recall(call, error);

    if (!operation && !*error && tenant && !g_str_equal(type, "TENANT_CREATE")) {
        check_tenant_exists(call->server->one, tenant, error);
    }
    if (!operation && !*error) {
        operation = operations_submit(call,
                                      json_pack("{s:s, s:O, s:s*, s:s?}", "type", type, "command",
                                                words, "input", input, "tenant", tenant),
                                      error);
    }
    return answer_with(call, operation, error);
}

json_t *
api_console(struct call *call, GError **error)
{
    const char *name = json_text_at(call->values, "file");
    g_autofree char *path =
        g_build_filename(PKGDATADIR, "console", name ? name : "index.html", NULL);
    g_autofree char *text = file_read_text(path, error);

    call->content_type = !name                            ? "text/html; charset=utf-8"
                         : g_str_has_suffix(name, ".js")  ? "text/javascript; charset=utf-8"
                         : g_str_has_suffix(name, ".css") ? "text/css; charset=utf-8"
                                                          : "image/svg+xml";
    return text ? json_string(text) : NULL;
}

json_t *
api_openapi(struct call *call, GError **error G_GNUC_UNUSED)
{
    return json_incref(call->server->openapi);
}

json_t *
api_hosts(struct call *call, GError **error)
{
    g_autoptr(json_t) picture = picture_get(call->server, error);

    return picture ? excerpt(picture, (const char *[]){"hosts", NULL}) : NULL;
}

json_t *
api_tenants(struct call *call, GError **error)
{
    g_autoptr(json_t) picture = picture_get(call->server, error);
    g_autoptr(json_t) shown = json_array();
    size_t index = 0;
    json_t *tenant = NULL;

    json_array_foreach (json_at(picture, "tenants"), index, tenant) {
        if (access_may_see(&call->who, tenant)) {
            json_array_append(shown, tenant);
        }
    }
    return picture ? json_pack("{s:O}", "tenants", shown) : NULL;
}

/* A verdict's detail can name another tenant, so that is left out. */
static void
add_devices(json_t *rows, const json_t *host, const char *list, const char *tenant)
{
    size_t index = 0;
    json_t *device = NULL;

    json_array_foreach (json_at(host, list), index, device) {
        bool holds = g_strcmp0(json_text_at(device, "tenant"), tenant) == 0;
        bool assigned = g_strcmp0(json_text_at(device, "assigned_to"), tenant) == 0;
        const char *role = json_text_at(device, "role");

        if (holds || assigned) {
            json_array_append_new(
                rows, json_pack("{s:O, s:O, s:s, s:O?, s:O?, s:b, s:O?, s:O?}", "host",
                                json_at(host, "name"), "device", json_at(device, "address"), "kind",
                                role ? role : "gpu", "port", json_at(device, "port"), "vm",
                                holds ? json_at(device, "vm") : NULL, "assigned", assigned, "link",
                                json_at(device, "link"), "verdict", json_at(device, "verdict")));
        }
    }
}

json_t *
api_tenant(struct call *call, GError **error)
{
    const char *name = json_text_at(call->values, "name");
    g_autoptr(json_t) picture = picture_get(call->server, error);
    json_t *tenant = json_copy((json_t *)picture_tenant(call, picture, name, error));
    json_t *rows = json_array();
    size_t index = 0;
    json_t *host = NULL;

    json_array_foreach (json_at(picture, "hosts"), index, host) {
        add_devices(rows, host, "gpus", name);
        add_devices(rows, host, "ports", name);
    }
    json_object_set_new(tenant, "devices", rows);
    json_object_set(tenant, "unknown", json_object_get(json_at(picture, "unknown"), name));
    return tenant;
}

json_t *
api_findings(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) round = watch_latest(call->server);

    return excerpt(round,
                   (const char *[]){"time", "status", "detail", "findings", "not_covered", NULL});
}

json_t *
api_reports(struct call *call, GError **error G_GNUC_UNUSED)
{
    return json_pack("{s:o}", "days", records_list_days(call->server->settings));
}

json_t *
api_report(struct call *call, GError **error)
{
    return records_read_day(call->server->settings, json_text_at(call->values, "day"), error);
}

json_t *
api_operations(struct call *call, GError **error)
{
    g_autoptr(json_t) all = operations_list(call->server, error);
    g_autoptr(json_t) shown = json_array();

    for (size_t i = 0; i < json_array_size(all); i++) {
        json_array_append_new(shown, show_operation(json_array_get(all, i)));
    }
    return all ? json_pack("{s:O}", "operations", shown) : NULL;
}

json_t *
api_operation(struct call *call, GError **error)
{
    g_autoptr(json_t) operation =
        operations_find(call->server, json_text_at(call->values, "id"), error);

    return operation ? show_operation(operation) : NULL;
}

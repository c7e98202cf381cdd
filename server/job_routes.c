#include "job_routes.h"

#include "command_line.h"
#include "one/tenants.h"
#include "operations.h"
#include "runner.h"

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

/* The request's text that this key of its route names, or NULL. */
static const char *
text_named_by(const struct call *call, const char *route_key)
{
    const char *key = json_text_at(call->route, route_key);

    if (!key) {
        return NULL;
    }
    return json_text_at(call->values, key);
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
    if (!tenants_find_name(tenants, name)) {
        return fail(error, ERROR_NOT_FOUND, "there is no tenant '%s'", name);
    }
    return true;
}

static json_t *
compose_command(const struct call *call)
{
    static const char *const not_options[] = {"x-argument", "x-input"};
    const char *argument = text_named_by(call, "x-argument");
    g_autoptr(json_t) options = json_copy(call->values);

    for (size_t i = 0; i < G_N_ELEMENTS(not_options); i++) {
        const char *key = json_text_at(call->route, not_options[i]);

        if (key) {
            json_object_del(options, key);
        }
    }
    if (text_named_by(call, "x-input")) {
        argument = "-";
    }
    return command_line_compose(json_text_at(call->route, "x-command"), argument, options);
}

static json_t *
draft_operation(struct call *call, GError **error)
{
    const char *type = json_text_at(call->route, "x-type");
    const char *tenant = NULL;

    if (g_strcmp0(json_text_at(call->route, "x-argument"), "name") == 0) {
        tenant = json_text_at(call->values, "name");
    }
    if (tenant && !g_str_equal(type, "TENANT_CREATE") &&
        !check_tenant_exists(call->server->one, tenant, error)) {
        return NULL;
    }
    return json_pack("{s:s, s:o, s:s*, s:s?}", "type", type, "command", compose_command(call),
                     "input", text_named_by(call, "x-input"), "tenant", tenant);
}

static json_t *
answer_change(struct call *call, GError **error)
{
    g_autoptr(json_t) operation = operations_request(call, draft_operation, error);

    if (!operation) {
        return NULL;
    }
    call->location = g_strconcat("/api/v1/operations/", json_text_at(operation, "id"), NULL);
    call->status = 202;
    if (operation_has_ended(operation)) {
        call->status = http_status_of_exit(json_int_at(operation, "exit", 0));
    }
    return show_operation(operation);
}

static json_t *
answer_report(struct call *call, GError **error)
{
    /* An input is large, and nobody else will send the same. */
    bool shared = !text_named_by(call, "x-input");

    if (json_is_true(json_at(call->values, "csv"))) {
        call->content_type = "text/csv; charset=utf-8";
    }
    call->outcome = runner_read(call->server, json_text_at(call->route, "x-command"), call->values,
                                shared, error);
    return json_incref(json_at(call->outcome, "result"));
}

json_t *
job_routes_answer(struct call *call, GError **error)
{
    if (!json_text_at(call->route, "x-type") || json_is_true(json_at(call->values, "dry_run"))) {
        return answer_report(call, error);
    }
    return answer_change(call, error);
}

json_t *
job_routes_operations(struct call *call, GError **error)
{
    g_autoptr(json_t) all = operations_list(call->server, error);

    if (!all) {
        return NULL;
    }

    json_t *shown = json_array();

    for (size_t i = 0; i < json_array_size(all); i++) {
        json_array_append_new(shown, show_operation(json_array_get(all, i)));
    }
    return json_pack("{s:o}", "operations", shown);
}

json_t *
job_routes_operation(struct call *call, GError **error)
{
    g_autoptr(json_t) operation =
        operations_find(call->server, json_text_at(call->values, "id"), error);

    if (!operation) {
        return NULL;
    }
    return show_operation(operation);
}

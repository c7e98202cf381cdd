#include "ones_operations.h"

#include "ones_view.h"
#include "operations.h"
#include "runner.h"
#include "util/text.h"

static bool
is_type(const json_t *operation, const char *type)
{
    return g_strcmp0(json_text_at(operation, "type"), type) == 0;
}

static unsigned
status_code(const json_t *operation)
{
    int status = json_int_at(operation, "exit", 0);

    if (status == STATUS_OK && is_type(operation, "TENANT_CREATE")) {
        return 201;
    }
    return http_status_of_exit(status);
}

/* What a success must not hide, or NULL. */
static char *
remarks_on(const json_t *operation)
{
    const char *remarks[] = {json_text_at(operation, "note"), json_text_at(operation, "error")};
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(remarks); i++) {
        if (remarks[i]) {
            text_append_item(text, " ", remarks[i]);
        }
    }
    if (!text->len) {
        return NULL;
    }
    return g_strdup(text->str);
}

static json_t *
success_message(const json_t *operation)
{
    g_autofree char *remarks = remarks_on(operation);
    const char *done = "GPU update processed successfully.";

    if (is_type(operation, "TENANT_CREATE")) {
        done = "Tenant created successfully.";
    } else if (is_type(operation, "TENANT_DELETE")) {
        done = "Tenant deleted successfully.";
    }

    g_autofree char *text = g_strjoin(" ", done, remarks, NULL);

    return json_text(text);
}

/* ONES puts a new tenant's JSON inside a string. */
static json_t *
result_text(const json_t *operation)
{
    const char *fabric = json_text_at(operation, "fabric");

    if (!is_type(operation, "TENANT_CREATE")) {
        return success_message(operation);
    }

    g_autofree char *remarks = remarks_on(operation);
    g_autoptr(json_t) result =
        json_pack("{s:s*, s:o?}", "warning", remarks, "tenant",
                  ones_describe_tenant(json_at(operation, "result"), fabric ? fabric : "", NULL));
    g_autofree char *line = json_to_line(result);

    return json_string(line);
}

static json_t *
describe_accepted(const json_t *operation)
{
    json_t *data =
        json_pack("{s:O, s:O, s:O}", "operationId", json_at(operation, "id"), "status",
                  json_at(operation, "status"), "operationType", json_at(operation, "type"));
    const char *message = "Operation accepted.";

    if (operation_has_ended(operation)) {
        message = "Operation already completed.";
        json_object_set_new(data, "result", result_text(operation));
    }
    return json_pack("{s:s, s:s, s:o}", "status", "success", "message", message, "data", data);
}

json_t *
ones_answer_change(struct call *call, const json_t *operation, GError **error)
{
    if (json_int_at(operation, "exit", 0)) {
        call->status = status_code(operation);
        runner_explain(operation, error);
        return NULL;
    }
    if (call->wants_async || !operation_has_ended(operation)) {
        call->status = operation_has_ended(operation) ? 200 : 202;
        return describe_accepted(operation);
    }

    json_t *reply =
        json_pack("{s:s, s:o}", "status", "success", "message", success_message(operation));

    if (is_type(operation, "TENANT_CREATE")) {
        json_object_set_new(reply, "data", result_text(operation));
    }
    call->status = status_code(operation);
    return reply;
}

json_t *
ones_operation(struct call *call, GError **error)
{
    g_autoptr(json_t) operation =
        operations_find(call->server, json_text_at(call->values, "id"), error);

    if (!operation) {
        return NULL;
    }

    json_t *reply = json_pack(
        "{s:O, s:O, s:O, s:O, s:O, s:O?, s:i, s:n, s:n, s:O?, s:n, s:n, s:O?, s:O?}", "id",
        json_at(operation, "id"), "type", json_at(operation, "type"), "status",
        json_at(operation, "status"), "createdAt", json_at(operation, "created"), "updatedAt",
        json_at(operation, "updated"), "completedAt", json_at(operation, "completed"), "progress",
        json_int_at(operation, "attempts", 0) ? 10 : 0, "errorMessage", "result", "idempotencyKey",
        json_at(operation, "key"), "cachedResponse", "httpStatusCode", "tenantName",
        json_at(operation, "tenant"), "fabricName", json_at(operation, "fabric"));

    if (!operation_has_ended(operation)) {
        return reply;
    }
    json_object_set_new(reply, "progress", json_integer(100));
    json_object_set_new(reply, "httpStatusCode", json_integer(status_code(operation)));
    if (json_int_at(operation, "exit", 0)) {
        json_object_set_new(reply, "errorMessage", json_text(json_text_at(operation, "error")));
    } else {
        json_object_set_new(reply, "result", result_text(operation));
    }
    return reply;
}

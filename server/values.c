#include "values.h"

#include "schema.h"

#define MAX_DEPTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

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
        if (items) {
            if (!json_object_get(call->values, name)) {
                json_object_set_new(call->values, name, json_array());
            }
            json_array_append_new(json_object_get(call->values, name), schema_convert(items, text));
        } else if (json_object_get(call->values, name)) {
            return fail(error, ERROR_USAGE, "%s is given twice", name);
        } else {
            json_object_set_new(call->values, name, schema_convert(schema, text));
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
            break;
        }
        if (!take_parameter(call, "query", name, text, error)) {
            return false;
        }
    }
    if (cause) {
        return fail(error, ERROR_USAGE, "the query is malformed: %s", cause->message);
    }
    return true;
}

static bool
is_too_deep(const json_t *value, int levels_left) /* NOLINT(misc-no-recursion) */
{
    const char *key = NULL;
    json_t *member = NULL;

    if (!levels_left) {
        return json_is_object(value) || json_is_array(value);
    }
    json_object_foreach ((json_t *)value, key, member) {
        if (is_too_deep(member, levels_left - 1)) {
            return true;
        }
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (is_too_deep(json_array_get(value, i), levels_left - 1)) {
            return true;
        }
    }
    return false;
}

static json_t *
parse_body(const GString *text, GError **error)
{
    if (!text->len) {
        return json_object();
    }

    size_t skipped = g_str_has_prefix(text->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t cause = {0};
    g_autoptr(json_t) body =
        json_loadb(text->str + skipped, text->len - skipped, JSON_REJECT_DUPLICATES, &cause);

    /* The parser's own message quotes the text, which may be a password. */
    if (!body && json_error_code(&cause) != json_error_stack_overflow) {
        error_set(error, ERROR_USAGE,
                  "the body is not JSON in UTF-8, or repeats a member: line %d, column %d",
                  cause.line, cause.column);
        return NULL;
    }
    if (!body || is_too_deep(body, MAX_DEPTH)) {
        error_set(error, ERROR_USAGE, "the body is nested deeper than the limit of %d levels",
                  MAX_DEPTH);
        return NULL;
    }
    return g_steal_pointer(&body);
}

static bool
take_body(struct call *call, GError **error)
{
    const json_t *document = call->server->openapi;
    const json_t *content =
        json_object_get(json_at(call->route, "requestBody/content"), "application/json");
    const json_t *schema = schema_resolve(document, json_at(content, "schema"));
    g_autoptr(json_t) body = parse_body(call->body, error);
    const char *key = NULL;
    json_t *value = NULL;

    if (!body) {
        return false;
    }
    if (!schema && json_object_size(body)) {
        return fail(error, ERROR_USAGE, "this route takes no body");
    }
    if (schema && !schema_check(document, schema, body, "the body", error)) {
        return false;
    }
    json_object_foreach (body, key, value) {
        if (json_object_get(json_at(schema, "properties"), key) && !json_is_null(value)) {
            json_object_set(call->values, key, value);
        }
    }
    return true;
}

bool
values_read(struct call *call, json_t *in_path, GError **error)
{
    return take_parameters(call, in_path, error) && take_body(call, error);
}

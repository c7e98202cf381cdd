#include "schema.h"

#include "util/text.h"

const json_t *
schema_resolve(const json_t *document, const json_t *schema)
{
    const char *reference = json_text_at(schema, "$ref");

    return reference ? json_at(document, reference + strlen("#/")) : schema;
}

static const char *
type_of(const json_t *value)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",   [JSON_NULL] = "null"};

    return names[json_typeof(value)];
}

static bool
check_size(const json_t *schema, const char *least, const char *most, json_int_t size,
           const char *name, const char *unit, GError **error)
{
    int min = json_int_at(schema, least, 0);
    int max = json_int_at(schema, most, G_MAXINT);

    return (size >= min && size <= max) ||
           fail(error, ERROR_USAGE, "%s must be at %s %d%s", name, size < min ? "least" : "most",
                size < min ? min : max, unit);
}

static bool
check_text(const json_t *schema, const char *text, const char *name, GError **error)
{
    const char *pattern = json_text_at(schema, "pattern");
    const json_t *words = json_at(schema, "enum");
    g_autoptr(GString) list = g_string_new(NULL);
    bool listed = !words;

    for (size_t i = 0; i < json_array_size(words); i++) {
        listed |= g_str_equal(json_string_value(json_array_get(words, i)), text);
        text_append_item(list, ", ", json_string_value(json_array_get(words, i)));
    }
    return check_size(schema, "minLength", "maxLength", g_utf8_strlen(text, -1), name,
                      " characters long", error) &&
           (listed || fail(error, ERROR_USAGE, "%s must be one of %s", name, list->str)) &&
           (!pattern || g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY, 0) ||
            fail(error, ERROR_USAGE, "%s must be %s", name, json_text_at(schema, "title")));
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the schema, which is ours. */
static bool
check_members(const json_t *document, const json_t *schema, const json_t *object, const char *name,
              GError **error)
{
    const json_t *required = json_at(schema, "required");
    const char *key = NULL;
    json_t *value = NULL;

    for (size_t i = 0; i < json_array_size(required); i++) {
        key = json_string_value(json_array_get(required, i));
        value = json_object_get(object, key);
        if (!value || json_is_null(value)) {
            return fail(error, ERROR_USAGE, "%s lacks '%s'", name, key);
        }
    }
    json_object_foreach ((json_t *)object, key, value) {
        const json_t *member = json_object_get(json_at(schema, "properties"), key);

        if (!member && json_is_false(json_at(schema, "additionalProperties"))) {
            return fail(error, ERROR_USAGE,
                        "%s has the unknown member '%.80s'; see /api/v1/openapi.json", name, key);
        }
        if (member && !json_is_null(value) && !schema_check(document, member, value, key, error)) {
            return false;
        }
    }
    return true;
}

bool
schema_check(const json_t *document, const json_t *schema, const json_t *value, const char *name,
             GError **error)
{
    schema = schema_resolve(document, schema);

    const char *type = json_text_at(schema, "type");

    if (!g_str_equal(type, type_of(value))) {
        return fail(error, ERROR_USAGE, "%s must be of type %s, not %s", name, type,
                    type_of(value));
    }
    if (json_is_array(value) &&
        !check_size(schema, "minItems", "maxItems", (json_int_t)json_array_size(value), name,
                    " item(s) long", error)) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!schema_check(document, json_at(schema, "items"), json_array_get(value, i), name,
                          error)) {
            return false;
        }
    }
    return json_is_object(value)    ? check_members(document, schema, value, name, error)
           : json_is_string(value)  ? check_text(schema, json_string_value(value), name, error)
           : json_is_integer(value) ? check_size(schema, "minimum", "maximum",
                                                 json_integer_value(value), name, "", error)
                                    : true;
}
/* NOLINTEND(misc-no-recursion) */

json_t *
schema_convert(const json_t *schema, const char *text)
{
    const char *type = json_text_at(schema, "type");
    int number = 0;

    return g_str_equal(type, "integer") && text_to_int(text, G_MININT, G_MAXINT, &number)
               ? json_integer(number)
           : g_str_equal(type, "boolean") && text_matches("true|false|", text)
               ? json_boolean(*text != 'f')
               : json_text(text);
}

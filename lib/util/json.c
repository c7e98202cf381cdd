#include "util/json.h"

json_t *
json_from_text(const char *text, GError **error)
{
    json_error_t cause;
    json_t *value = json_loads(text, 0, &cause);

    if (!value) {
        error_set(error, ERROR_UNKNOWN, "not JSON: line %d: %s", cause.line, cause.text);
    }
    return value;
}

char *
json_to_line(const json_t *value)
{
    return json_dumps(value, JSON_COMPACT);
}

json_t *
json_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return valid ? json_string(valid) : json_null();
}

json_t *
json_id(int id)
{
    return id < 0 ? json_null() : json_integer(id);
}

json_t *
json_at(const json_t *root, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, "/", -1);
    json_t *value = (json_t *)root;

    for (char **key = keys; *key; key++) {
        value = json_object_get(value, *key);
    }
    return value;
}

const char *
json_text_at(const json_t *root, const char *path)
{
    return json_string_value(json_at(root, path));
}

int
json_int_at(const json_t *root, const char *path, int absent)
{
    json_t *value = json_at(root, path);

    return json_is_integer(value) ? (int)json_integer_value(value) : absent;
}

bool
json_has_number(const json_t *array, int number)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (json_integer_value(json_array_get(array, i)) == number) {
            return true;
        }
    }
    return false;
}

void
json_put(json_t *root, const char *path, json_t *value)
{
    g_auto(GStrv) keys = g_strsplit(path, "/", -1);
    char **key = keys;

    for (; key[1]; key++) {
        if (!json_is_object(json_object_get(root, *key))) {
            json_object_set_new(root, *key, json_object());
        }
        root = json_object_get(root, *key);
    }
    json_object_set_new(root, *key, value);
}

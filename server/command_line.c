#include "command_line.h"

#include "util/text.h"

static char *
plain_text(const json_t *value)
{
    if (json_is_string(value)) {
        return g_strdup(json_string_value(value));
    }
    return json_dumps(value, JSON_ENCODE_ANY);
}

/* In one word with its name, a value can never be taken for an option. */
static void
add_value(json_t *words, const char *option, const json_t *value)
{
    g_autofree char *text = plain_text(value);

    json_array_append_new(words, json_sprintf("%s=%s", option, text));
}

static void
add_comma_list(json_t *words, const char *option, const json_t *values)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(values); i++) {
        g_autofree char *text = plain_text(json_array_get(values, i));

        text_append_item(list, ",", text);
    }
    if (json_array_size(values)) {
        json_array_append_new(words, json_sprintf("%s=%s", option, list->str));
    }
}

static void
add_option(json_t *words, const char *name, const json_t *value)
{
    g_autofree char *option = g_strdelimit(g_strconcat("--", name, NULL), "_", '-');

    if (json_is_boolean(value)) {
        if (json_is_true(value)) {
            json_array_append_new(words, json_string(option));
        }
    } else if (!json_is_array(value)) {
        add_value(words, option, value);
    } else if (text_matches("device|planes", name)) {
        add_comma_list(words, option, value);
    } else {
        for (size_t i = 0; i < json_array_size(value); i++) {
            add_value(words, option, json_array_get(value, i));
        }
    }
}

json_t *
command_line_compose(const char *command, const char *argument, const json_t *options)
{
    g_auto(GStrv) names = g_strsplit(command, " ", -1);
    json_t *words = json_array();
    const char *name = NULL;
    json_t *value = NULL;

    for (char **word = names; *word; word++) {
        json_array_append_new(words, json_string(*word));
    }
    if (argument) {
        json_array_append_new(words, json_string(argument));
    }
    json_object_foreach ((json_t *)options, name, value) {
        add_option(words, name, value);
    }
    json_array_append_new(words, json_string("--json"));
    return words;
}

#include "pod/conf.h"

#include "pod/value.h"
#include "util/each.h"
#include "util/keyfile.h"
#include "util/text.h"

#define ANY_TEXT "(?s).*"
#define MAX_SECTIONS 16384

#define KEYS_OF struct pod_values
#define VALUE_KEY(key, ...) TEXT_KEY(key, "", ANY_TEXT, "text"),

static const struct key value_keys[] = {POD_KEYS(VALUE_KEY) VALUE_KEY(ipv6, ){0}};

#undef KEYS_OF
#define KEYS_OF struct pod_section

static const struct key section_keys[] = {
    TEXT_KEY(name, "", ANY_TEXT, "text"),
    TEXT_KEY(management, "", ANY_TEXT, "text"),
    TEXT_KEY(release, "", ANY_TEXT, "text"),
    {0},
};

static void
free_section(void *data)
{
    struct pod_section *section = data;

    keyfile_clear(section_keys, section);
    g_free(section->place);
    g_free(section);
}

void
pod_conf_free(struct pod_conf *conf)
{
    if (conf) {
        keyfile_clear(value_keys, &conf->values);
        g_ptr_array_unref(conf->sections);
        g_free(conf);
    }
}

/* Reads the lines into the last section, or before any into the values. */
static bool
read_part(struct pod_conf *conf, const char *lines, GError **error)
{
    if (!conf->sections->len) {
        return keyfile_parse((struct key_table[]){{value_keys, &conf->values}, {0}}, lines, error);
    }

    struct pod_section *section = conf->sections->pdata[conf->sections->len - 1];

    if (!keyfile_parse((struct key_table[]){{section_keys, section}, {0}}, lines, error)) {
        g_prefix_error(error,
                       "below [%.60s], which takes name, management and release: ", section->place);
        return false;
    }
    return true;
}

static bool
add_section(struct pod_conf *conf, GHashTable *places, const char *place, GError **error)
{
    struct pod_section *section = g_new0(struct pod_section, 1);

    section->place = g_ascii_strdown(place, -1);
    g_ptr_array_add(conf->sections, section);
    if (!g_hash_table_add(places, section->place)) {
        return fail(error, ERROR_USAGE, "[%.60s] comes twice; keep one section", place);
    }
    if (conf->sections->len > MAX_SECTIONS) {
        return fail(error, ERROR_USAGE, "it has more than the limit of %d sections", MAX_SECTIONS);
    }
    return true;
}

struct pod_conf *
pod_conf_parse(const char *text, GError **error)
{
    g_autoptr(pod_conf_t) conf = g_new0(struct pod_conf, 1);
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) part = g_string_new(NULL);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) lines = g_regex_split_simple("\r\n?|\n", valid, 0, 0);

    conf->sections = g_ptr_array_new_with_free_func(free_section);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) heading = text_capture(
            "^[\\s\\xa0]*+\\[[\\s\\xa0]*+([\\w.-]++)[\\s\\xa0]*+\\][\\s\\xa0]*+(?:#.*)?$", *line);

        if (!heading) {
            g_string_append_c(g_string_append(part, *line), '\n');
            continue;
        }
        if (!read_part(conf, part->str, error) || !add_section(conf, places, heading[1], error)) {
            return NULL;
        }
        g_string_truncate(part, 0);
    }
    return read_part(conf, part->str, error) ? g_steal_pointer(&conf) : NULL;
}

bool
pod_conf_override(struct pod_conf *conf, const struct pod_values *values)
{
    bool has_changed = false;

    for (const struct key *key = value_keys; key->name; key++) {
        const char *given = G_STRUCT_MEMBER(char *, values, key->offset);
        char **own = &G_STRUCT_MEMBER(char *, &conf->values, key->offset);

        if (given) {
            g_autofree char *before = *own;

            /* The file has one line for a value. */
            *own = g_strstrip(g_strdelimit(g_utf8_make_valid(given, -1), "\r\n", ' '));
            has_changed |= !g_str_equal(*own, pod_text_or(before, ""));
        }
    }
    return has_changed;
}

static void
append_keys(GString *text, const struct key *keys, const void *values)
{
    for (const struct key *key = keys; key->name; key++) {
        const char *value = G_STRUCT_MEMBER(char *, values, key->offset);

        if (pod_is_given(value)) {
            g_string_append_printf(text, "%s = %s\n", key->name, value);
        }
    }
}

char *
pod_conf_format(const struct pod_conf *conf)
{
    GString *text = g_string_new(
        "# The plan of a pod.  After a change, run 'onefabric pod plan --out DIRECTORY' again.\n"
        "# Each option in 'onefabric pod plan --help' is a key here, with _ for -.\n");

    append_keys(text, value_keys, &conf->values);
    FOR_EACH (struct pod_section, section, conf->sections) {
        g_string_append_printf(text, "\n[%s]\n", section->place);
        append_keys(text, section_keys, section);
    }
    return g_string_free(text, FALSE);
}

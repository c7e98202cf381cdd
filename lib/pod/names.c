#include "pod/names.h"

#include "util/each.h"
#include "util/text.h"

#define MAX_NAME_LENGTH 128
#define MAX_BRACKETS 4

struct pod_expansion {
    const char *key;
    guint max_names;
    GPtrArray *names;
};

static bool
add_name(struct pod_expansion *expansion, const char *name, GError **error)
{
    if (expansion->names->len == expansion->max_names) {
        return fail(error, ERROR_USAGE, "%s has more than the limit of %u names; name fewer",
                    expansion->key, expansion->max_names);
    }
    g_ptr_array_add(expansion->names, g_strdup(name));
    return true;
}

static bool
is_plain(const char *name)
{
    return g_ascii_isalnum(*name) && strlen(name) <= MAX_NAME_LENGTH &&
           !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-")];
}

/* Replaces the first bracket of 'word' by each of its numbers, and appends the results. */
static bool
open_bracket(const struct pod_expansion *expansion, const char *word, GPtrArray *opened,
             GError **error)
{
    g_auto(GStrv) parts = text_capture("^([^\\[]*)\\[([^\\]]+)\\](.*)$", word);

    if (!parts) {
        g_ptr_array_add(opened, g_strdup(word));
        return true;
    }

    g_auto(GStrv) ranges = g_strsplit(parts[2], ",", -1);

    for (char **range = ranges; *range; range++) {
        g_auto(GStrv) ends = text_capture("^ *(\\d{1,8}) *(?:- *(\\d{1,8}) *)?$", *range);
        int first = 0;
        int last = 0;

        if (!ends || !text_to_int(ends[1], 0, G_MAXINT, &first) ||
            !text_to_int(ends[2] ? ends[2] : ends[1], first, G_MAXINT, &last)) {
            return fail(error, ERROR_USAGE,
                        "%s has the range '%.40s'; write ascending numbers, such as [001-064]",
                        expansion->key, *range);
        }
        /* One too many, for add_name() to refuse. */
        for (int number = first; number <= last && opened->len <= expansion->max_names; number++) {
            g_ptr_array_add(opened, g_strdup_printf("%s%0*d%s", parts[1], (int)strlen(ends[1]),
                                                    number, parts[3] ? parts[3] : ""));
        }
    }
    return true;
}

static bool
add_word(struct pod_expansion *expansion, const char *word, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(names, g_strdup(word));
    for (int i = 0; i < MAX_BRACKETS && strchr(names->pdata[0], '['); i++) {
        g_autoptr(GPtrArray) closed = names;

        names = g_ptr_array_new_with_free_func(g_free);
        for (guint j = 0; j < closed->len && names->len <= expansion->max_names; j++) {
            if (!open_bracket(expansion, closed->pdata[j], names, error)) {
                return false;
            }
        }
    }
    FOR_EACH (char, name, names) {
        if (!is_plain(name)) {
            return fail(
                error, ERROR_USAGE,
                "%s has '%.60s', which is no name; use up to %d letters, digits, dots, dashes and underscores, and ranges such as [01-64]",
                expansion->key, word, MAX_NAME_LENGTH);
        }
        if (!add_name(expansion, name, error)) {
            return false;
        }
    }
    return true;
}

/* 0 if the word is not for empty slots. */
static int
count_empty_slots(const char *word)
{
    int count = g_str_equal(word, POD_EMPTY_SLOT);

    if (g_str_has_prefix(word, POD_EMPTY_SLOT "*")) {
        text_to_int(word + strlen(POD_EMPTY_SLOT "*"), 1, G_MAXINT, &count);
    }
    return count;
}

static size_t
measure_word(const char *text, const char *separators)
{
    bool in_bracket = false;
    size_t length = 0;

    for (; text[length] && (in_bracket || !strchr(separators, text[length])); length++) {
        in_bracket = text[length] == '[' || (in_bracket && text[length] != ']');
    }
    return length;
}

static bool
check_unique(const struct pod_expansion *expansion, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOR_EACH (char, name, expansion->names) {
        if (!g_str_equal(name, POD_EMPTY_SLOT) &&
            !g_hash_table_add(seen, g_ascii_strdown(name, -1))) {
            return fail(error, ERROR_USAGE, "%s has %s twice; keep one", expansion->key, name);
        }
    }
    return true;
}

GPtrArray *
pod_expand_names(const char *key, const char *text, guint max_names, GError **error)
{
    static const char separators[] = ",; \t\r\n";
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct pod_expansion expansion = {key, max_names, names};

    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        g_autofree char *word = g_strndup(text, measure_word(text, separators));
        int empty_slots = count_empty_slots(word);

        if (strlen(word) > MAX_NAME_LENGTH * 32) {
            error_set(error, ERROR_USAGE, "'%.40s...' in %s is too long; split it", word, key);
            return NULL;
        }
        if (!empty_slots && !add_word(&expansion, word, error)) {
            return NULL;
        }
        for (int i = 0; i < empty_slots; i++) {
            if (!add_name(&expansion, POD_EMPTY_SLOT, error)) {
                return NULL;
            }
        }
        text += strlen(word);
    }
    return check_unique(&expansion, error) ? g_steal_pointer(&names) : NULL;
}

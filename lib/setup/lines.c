#include "setup/lines.h"

#include "util/text.h"

#define MUTED "#onefabric# "

/* NULL unless it is ours. */
static char *
without_mark(const char *line)
{
    g_autofree char *bare = g_strchomp(g_strdup(line));

    return g_str_has_suffix(bare, LINE_MARK) ? g_strndup(bare, strlen(bare) - strlen(LINE_MARK))
                                             : NULL;
}

static GHashTable *
set_of(char **lines)
{
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);

    for (char **line = lines; *line; line++) {
        g_hash_table_add(set, *line);
    }
    return set;
}

char *
lines_set(const char *text, const char *wanted)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    g_auto(GStrv) ours = g_strsplit(wanted, "\n", -1);
    g_autoptr(GHashTable) missing = set_of(ours);
    GString *result = g_string_new(NULL);
    bool unfinished = text && *text && !g_str_has_suffix(text, "\n");

    g_hash_table_remove(missing, "");
    for (char **line = lines; *line && (line[1] || **line); line++) {
        g_autofree char *bare = without_mark(*line);

        if (!bare || g_hash_table_remove(missing, bare)) {
            g_string_append_printf(result, "%s\n", *line);
        }
    }
    for (char **line = ours; *line; line++) {
        if (g_hash_table_remove(missing, *line)) {
            g_string_append_printf(result, "%s" LINE_MARK "\n", *line);
        }
    }
    if (unfinished && result->len) {
        g_string_truncate(result, result->len - 1);
    }
    return g_string_free(result, FALSE);
}

char *
lines_ours(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    GString *ours = g_string_new(NULL);

    for (char **line = lines; *line; line++) {
        g_autofree char *bare = without_mark(*line);

        if (bare) {
            g_string_append_printf(ours, "%s\n", bare);
        }
    }
    return g_string_free(ours, FALSE);
}

char *
lines_mute(const char *text, const char *pattern)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_autofree char *old = *line;

        if (pattern && text_matches(pattern, old)) {
            *line = g_strconcat(MUTED, old, NULL);
        } else if (!pattern && g_str_has_prefix(old, MUTED)) {
            *line = g_strdup(old + strlen(MUTED));
        } else {
            *line = g_steal_pointer(&old);
        }
    }
    return g_strjoinv("\n", lines);
}

static void
append_missing(GString *diff, char sign, char **lines, char **others)
{
    g_autoptr(GHashTable) set = set_of(others);

    for (char **line = lines; *line; line++) {
        if (**line && !g_hash_table_contains(set, *line)) {
            g_string_append_printf(diff, "%c%s\n", sign, *line);
        }
    }
}

char *
lines_diff(const char *old, const char *new)
{
    g_auto(GStrv) before = g_strsplit(old ? old : "", "\n", -1);
    g_auto(GStrv) after = g_strsplit(new ? new : "", "\n", -1);
    GString *diff = g_string_new(NULL);

    append_missing(diff, '-', before, after);
    append_missing(diff, '+', after, before);
    return g_string_free(diff, FALSE);
}

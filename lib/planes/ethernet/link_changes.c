#include "planes/ethernet/link_changes.h"

#include "planes/ethernet/nvue.h"
#include "util/text.h"

static void
add_change(json_t *changes, const char *id, const char *text)
{
    g_auto(GStrv) message = text_capture(NVUE_MESSAGE_PREFIX ":[\\w ()]*", text);

    if (message) {
        json_object_set_new(changes, id, json_text(g_strchomp(message[0])));
    }
}

json_t *
link_changes_parse(const char *revisions)
{
    g_autoptr(json_t) by_id = json_from_text(revisions, NULL);
    g_auto(GStrv) rows = g_strsplit(by_id ? "" : revisions, "\n", -1);
    json_t *changes = json_object();
    const char *id = NULL;
    json_t *revision = NULL;

    json_object_foreach (by_id, id, revision) {
        g_autofree char *text = json_dumps(revision, JSON_ENCODE_ANY);

        add_change(changes, id, text);
    }
    for (char **row = rows; *row; row++) {
        g_auto(GStrv) first = text_capture("^\\S+", *row);

        if (first) {
            add_change(changes, first[0], *row);
        }
    }
    return changes;
}

/* A message that has reached its limit leaves ports out. */
int
link_changes_count(json_t *changes, const char *port)
{
    g_autofree char *word = g_strdup_printf(" %s ", port);
    const char *id = NULL;
    json_t *message = NULL;
    int count = 0;

    json_object_foreach (changes, id, message) {
        g_autofree char *padded = g_strconcat(json_string_value(message), " ", NULL);

        count += strstr(padded, word) || json_string_length(message) >= NVUE_MESSAGE_LIMIT;
    }
    return count;
}

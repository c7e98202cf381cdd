/* The lines that an administrator types, as patches. */
#include "fake/devices/leaf_private.h"
#include "planes/ethernet/tree.h"
#include "util/each.h"
#include "util/text.h"

/* After these words comes a member of a set, and not a value. */
#define SETS                                                                                       \
    "(ipv4 address|ip address|link breakout|link state|evpn vni|route-target|ssh-server vrf|listening-address) \\S+$"

static json_t *
value_of(const char *line, const char *word)
{
    gint64 number = 0;

    if (text_search("link state (up|down)$", line)) {
        return json_pack("{s:{}, s:n}", word, g_str_equal(word, "up") ? "down" : "up");
    }
    if (text_search(SETS, line)) {
        return json_pack("{s:{}}", word);
    }
    if (g_ascii_string_to_signed(word, 10, 0, G_MAXINT64, &number, NULL)) {
        return json_integer(number);
    }
    return json_string(word);
}

json_t *
leaf_typing_patch(const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    guint count = g_strv_length(words);

    if (!text_search("^nv (un)?set \\S+", line)) {
        g_error("Invalid Command: %s", line);
    }

    json_t *tree = g_str_equal(words[1], "set") ? value_of(line, words[--count]) : json_null();

    while (count-- > 2) {
        json_t *outer = json_object();

        if (g_str_has_prefix(words[count], "swp")) {
            g_autoptr(GPtrArray) ports = tree_expand_key(words[count]);

            FOR_EACH (char, port, ports) {
                json_object_set_new(outer, port, json_deep_copy(tree));
            }
        } else {
            json_object_set(outer, words[count], tree);
        }
        json_decref(tree);
        tree = outer;
    }
    return tree;
}

void
fake_leaf_type(struct fake_leaf *leaf, const char *lines)
{
    g_auto(GStrv) each = g_strsplit(lines, "\n", -1);

    for (char **line = each; *line; line++) {
        g_autoptr(json_t) patch = leaf_typing_patch(*line);
        g_autofree char *text = json_to_line(patch);

        fake_leaf_edit(leaf, "%s", text);
    }
}

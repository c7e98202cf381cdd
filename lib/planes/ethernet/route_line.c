#include "planes/ethernet/route_line.h"

#include "model/vnet.h"
#include "util/error.h"
#include "util/text.h"

static void
line_free(void *line)
{
    g_array_unref(((struct route_line *)line)->hops);
    g_free(line);
}

static void
end_hop(struct route_line *line, struct route_hop *hop)
{
    if (hop->device || hop->vni) {
        g_array_append_vals(line->hops, hop, 1);
    }
    *hop = (struct route_hop){0};
}

void
route_line_read(struct route_line *line, char **rest)
{
    struct route_hop hop = {0};
    bool in_tunnel = false;

    for (const char *word = NULL; (word = strtok_r(NULL, IP_SPACES, rest));) {
        if (g_str_equal(word, "dev")) {
            hop.device = strtok_r(NULL, IP_SPACES, rest);
        } else if (g_str_equal(word, "table")) {
            line->table = strtok_r(NULL, IP_SPACES, rest);
        } else if (g_str_equal(word, "nhid")) {
            line->nexthop_id = strtok_r(NULL, IP_SPACES, rest);
        } else if (g_str_equal(word, "group")) {
            line->group = strtok_r(NULL, IP_SPACES, rest);
        } else if (g_str_equal(word, "encap")) {
            in_tunnel = true;
        } else if (in_tunnel && g_str_equal(word, "id")) {
            text_to_int(strtok_r(NULL, IP_SPACES, rest), 1, VNI_MAX + 1, &hop.vni);
            in_tunnel = false;
        } else if (in_tunnel && g_str_has_prefix(word, "End.D")) {
            line->unwraps = true;
        } else if (g_str_equal(word, "nexthop")) {
            end_hop(line, &hop);
        } else if (g_str_equal(word, "from") || g_str_equal(word, "tos")) {
            line->is_selective = true;
        } else {
            hop.is_dead |= g_str_equal(word, "dead") || g_str_equal(word, "linkdown");
            hop.has_gateway |= g_str_equal(word, "via");
            hop.onlink |= g_str_equal(word, "onlink");
        }
    }
    end_hop(line, &hop);
}

static bool
join_group(GHashTable *objects, struct route_line *line, GError **error)
{
    char *rest = NULL;

    for (char *id = strtok_r(line->group, "/", &rest); id; id = strtok_r(NULL, "/", &rest)) {
        id[strcspn(id, ",")] = '\0';

        const struct route_line *member = g_hash_table_lookup(objects, id);

        if (!member || member->group) {
            return fail(error, ERROR_RETRY, "the next hop %.20s is not listed", id);
        }
        g_array_append_vals(line->hops, member->hops->data, member->hops->len);
    }
    return true;
}

GHashTable *
route_lines_read_nexthops(char *text, GError **error)
{
    g_autoptr(GHashTable) objects = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, line_free);
    char *lines = NULL;

    for (char *row = strtok_r(text, "\n", &lines); row; row = strtok_r(NULL, "\n", &lines)) {
        char *rest = NULL;
        char *id = strtok_r(row, IP_SPACES, &rest) ? strtok_r(NULL, IP_SPACES, &rest) : NULL;

        if (id) {
            struct route_line *line = g_new0(struct route_line, 1);

            line->hops = g_array_new(FALSE, FALSE, sizeof(struct route_hop));
            route_line_read(line, &rest);
            g_hash_table_insert(objects, id, line);
        }
    }

    g_autoptr(GList) all = g_hash_table_get_values(objects);

    for (const GList *item = all; item; item = item->next) {
        struct route_line *line = item->data;

        if (line->group && !join_group(objects, line, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&objects);
}

#include "one/maintenance.h"

#include "one/documents.h"

/* A release that knows no rail planes would attach their ports, so it must refuse the document. */
#define FORMAT_OF_PLANE 2

static bool
parse_plane(const xmlNode *node, struct maintenance *maintenance)
{
    maintenance->rail_plane = xml_int(node, "TEMPLATE/ONEFABRIC_PLANE", -1);
    maintenance->confirmed = maintenance_confirmed_new();
    XML_FOR_EACH (row, node, "TEMPLATE/ONEFABRIC_CONFIRMED") {
        g_autofree char *leaf = xml_text(row, "SPX_LEAF_IP");
        g_autofree char *list = xml_text(row, "PORTS");
        int selector = xml_int(row, "SPX_VNI", -1);

        if (!leaf || !list || selector < 0) {
            return false;
        }

        g_auto(GStrv) ports = text_split_list(list);

        for (char **port = ports; *port; port++) {
            g_hash_table_insert(maintenance->confirmed, wiring_port_key(leaf, *port),
                                GINT_TO_POINTER(selector));
        }
    }
    return maintenance->rail_plane >= 0 && maintenance->host_id < 0 && !maintenance->leaf;
}

static void *
parse_maintenance(const xmlNode *node)
{
    g_autoptr(maintenance_t) maintenance = g_new(struct maintenance, 1);

    *maintenance = (struct maintenance){
        .id = xml_int(node, "ID", -1),
        .host_id = xml_int(node, "TEMPLATE/ONEFABRIC_HOST_ID", -1),
        .leaf = xml_text(node, "TEMPLATE/SPX_LEAF_IP"),
        .port = xml_text(node, "TEMPLATE/SPX_LEAF_PORT"),
        .since = xml_text(node, "TEMPLATE/ONEFABRIC_SINCE"),
        .actor = documents_text_at(node, "TEMPLATE/ONEFABRIC_ACTOR"),
        .reason = documents_text_at(node, "TEMPLATE/ONEFABRIC_REASON"),
    };
    if (xml_int(node, "TEMPLATE/ONEFABRIC_FORMAT", 0) == FORMAT_OF_PLANE) {
        return parse_plane(node, maintenance) ? g_steal_pointer(&maintenance) : NULL;
    }
    return (maintenance->host_id < 0) != !maintenance->leaf ? g_steal_pointer(&maintenance) : NULL;
}

GPtrArray *
one_read_maintenance(struct one *one, GError **error)
{
    return documents_read(one, DOCUMENT_MAINTENANCE, parse_maintenance, maintenance_free, error);
}

static char *
describe(const struct maintenance *maintenance)
{
    g_autofree char *place = maintenance_place(maintenance);
    g_autofree char *name = g_strdelimit(g_strdup(place), ":", '_');
    g_autofree char *actor = documents_escape(maintenance->actor);
    g_autofree char *reason = documents_escape(maintenance->reason);

    return g_strdup_printf(
        "NAME=\"%s\"\nONEFABRIC_HOST_ID=\"%d\"\nSPX_LEAF_IP=\"%s\"\nSPX_LEAF_PORT=\"%s\"\n"
        "ONEFABRIC_SINCE=\"%s\"\nONEFABRIC_ACTOR=\"%s\"\nONEFABRIC_REASON=\"%s\"\n",
        name, maintenance->host_id, maintenance->leaf ? maintenance->leaf : "",
        maintenance->port ? maintenance->port : "", maintenance->since, actor, reason);
}

/* Every hook reads them, so the ports of one leaf and one tenant share a row. */
static void
add_to_row(void *key, void *selector, void *rows)
{
    g_auto(GStrv) parts = g_strsplit(key, " ", 2);
    g_autofree char *head =
        g_strdup_printf("SPX_LEAF_IP=\"%s\",SPX_VNI=\"%d\"", parts[0], GPOINTER_TO_INT(selector));
    const char *ports = g_hash_table_lookup(rows, head);

    g_hash_table_insert(rows, g_steal_pointer(&head), g_strjoin(" ", parts[1], ports, NULL));
}

static void
append_row(void *head, void *ports, void *text)
{
    g_string_append_printf(text, "ONEFABRIC_CONFIRMED=[%s,PORTS=\"%s\"]\n", (char *)head,
                           (char *)ports);
}

static char *
describe_plane(const struct maintenance *maintenance)
{
    g_autofree char *common = describe(maintenance);
    g_autoptr(GHashTable) rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    GString *text = g_string_new(common);

    g_string_append_printf(text, "ONEFABRIC_PLANE=\"%d\"\n", maintenance->rail_plane);
    g_hash_table_foreach(maintenance->confirmed, add_to_row, rows);
    g_hash_table_foreach(rows, append_row, text);
    return g_string_free(text, FALSE);
}

bool
one_store_maintenance(struct one *one, const struct maintenance *maintenance, GError **error)
{
    bool is_of_plane = maintenance->confirmed != NULL;
    g_autofree char *attributes = is_of_plane ? describe_plane(maintenance) : describe(maintenance);

    return documents_create(one, DOCUMENT_MAINTENANCE, is_of_plane ? FORMAT_OF_PLANE : 1,
                            attributes, error) >= 0;
}

bool
one_store_confirmed(struct one *one, const struct maintenance *maintenance, GError **error)
{
    g_autofree char *attributes = describe_plane(maintenance);

    return documents_replace(one, maintenance->id, FORMAT_OF_PLANE, attributes, error);
}

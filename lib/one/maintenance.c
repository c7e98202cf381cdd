#include "one/maintenance.h"

#include "one/documents.h"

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
    return (maintenance->host_id < 0) != !maintenance->leaf ? g_steal_pointer(&maintenance) : NULL;
}

GPtrArray *
one_read_maintenance(struct one *one, GError **error)
{
    return documents_read(one, DOCUMENT_MAINTENANCE, parse_maintenance, maintenance_free, error);
}

bool
one_store_maintenance(struct one *one, const struct maintenance *maintenance, GError **error)
{
    g_autofree char *place = maintenance_place(maintenance);
    g_autofree char *name = g_strdelimit(g_strdup(place), ":", '_');
    g_autofree char *actor = documents_escape(maintenance->actor);
    g_autofree char *reason = documents_escape(maintenance->reason);
    g_autofree char *attributes = g_strdup_printf(
        "NAME=\"%s\"\nONEFABRIC_HOST_ID=\"%d\"\nSPX_LEAF_IP=\"%s\"\nSPX_LEAF_PORT=\"%s\"\n"
        "ONEFABRIC_SINCE=\"%s\"\nONEFABRIC_ACTOR=\"%s\"\nONEFABRIC_REASON=\"%s\"\n",
        name, maintenance->host_id, maintenance->leaf ? maintenance->leaf : "",
        maintenance->port ? maintenance->port : "", maintenance->since, actor, reason);

    return documents_create(one, DOCUMENT_MAINTENANCE, 1, attributes, error) >= 0;
}

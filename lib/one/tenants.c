#include "one/tenants.h"

#include "one/documents.h"
#include "util/text.h"

static void *
parse_tenant(const xmlNode *node)
{
    struct tenant *tenant = g_new(struct tenant, 1);
    g_autofree char *vrfs = xml_text(node, "TEMPLATE/ONEFABRIC_VRFS");

    *tenant = (struct tenant){
        .id = xml_int(node, "ID", -1),
        .name = xml_text(node, "NAME"),
        .uid = xml_int(node, "TEMPLATE/ONEFABRIC_USER_ID", -1),
        .gid = xml_int(node, "TEMPLATE/ONEFABRIC_GROUP_ID", -1),
        .vni = xml_int(node, "TEMPLATE/SPX_VNI", 0),
        .vnet_id = xml_int(node, "TEMPLATE/ONEFABRIC_VNET_ID", -1),
        .vrfs = vrfs ? g_strsplit(vrfs, " ", -1) : NULL,
    };
    if (!tenant->name || (tenant->uid < 0) == (tenant->gid < 0) || tenant->vni < 1 ||
        tenant->vni > VNI_MAX) {
        g_clear_pointer(&tenant, tenant_free);
    }
    return tenant;
}

GPtrArray *
one_read_tenants(struct one *one, GError **error)
{
    GPtrArray *tenants = documents_read(one, DOCUMENT_TENANT, parse_tenant, tenant_free, error);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) vnis = g_hash_table_new(g_int_hash, g_int_equal);

    for (guint i = 0; tenants && i < tenants->len;) {
        struct tenant *tenant = tenants->pdata[i];

        if (g_hash_table_contains(names, tenant->name) ||
            g_hash_table_contains(vnis, &tenant->vni)) {
            g_ptr_array_remove_index(tenants, i);
        } else {
            g_hash_table_add(names, tenant->name);
            g_hash_table_add(vnis, &tenant->vni);
            i++;
        }
    }
    return tenants;
}

bool
one_store_vrfs(struct one *one, const struct tenant *tenant, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(one, error);
    const struct tenant *stored = tenants_find_vni(tenants, tenant->vni);
    g_autofree char *added = g_strjoinv(" ", tenant->vrfs);
    g_autoptr(GString) names = g_string_new(added);

    for (char **name = stored ? stored->vrfs : NULL; name && *name; name++) {
        if (!tenant_has_vrf(tenant, *name)) {
            text_append_item(names, " ", *name);
        }
    }

    g_autofree char *attribute = g_strdup_printf("ONEFABRIC_VRFS=\"%s\"", names->str);
    g_autofree char *reply =
        tenants ? one_call(one, error, "one.document.update", "isi", tenant->id, attribute, 1)
                : NULL;

    return reply != NULL;
}

int
one_store_tenant(struct one *one, const struct tenant *tenant, GError **error)
{
    if (!text_matches(TENANT_NAME_PATTERN, tenant->name)) {
        error_set(
            error, ERROR_USAGE,
            "'%s' cannot name a tenant; use up to 63 letters, digits, dots, dashes and underscores",
            tenant->name);
        return -1;
    }

    bool user = tenant->uid >= 0;
    g_autofree char *vrfs = tenant->vrfs ? g_strjoinv(" ", tenant->vrfs) : g_strdup("");
    g_autofree char *attributes = g_strdup_printf(
        "NAME=\"%s\"\nONEFABRIC_%s_ID=\"%d\"\nSPX_VNI=\"%d\"\nONEFABRIC_VNET_ID=\"%d\"\nONEFABRIC_VRFS=\"%s\"\n",
        tenant->name, user ? "USER" : "GROUP", user ? tenant->uid : tenant->gid, tenant->vni,
        tenant->vnet_id, vrfs);

    return documents_create(one, DOCUMENT_TENANT, attributes, error);
}

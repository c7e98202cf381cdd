#include "ethernet/strays.h"

#include "ethernet/vlan.h"
#include "ethernet/vrf.h"
#include "util/text.h"

static struct finding *
add_finding(const struct leaf *leaf, const char *kind, const char *name, const char *found)
{
    g_autofree char *device = g_strdup_printf("%s %s%s", leaf->address, kind, name);
    struct finding *finding = report_add(leaf->strays, ETHERNET_PLANE, NULL, NULL, device);

    finding->found = g_strdup(found);
    return finding;
}

/* The way out of a tenant's VLAN is such a port, so this is no leak. */
static void
report_vlans(const struct leaf *leaf, const struct tree *tree, const char *name,
             const json_t *interface)
{
    g_autoptr(GHashTable) ids = vlan_ids_of(interface);
    g_autoptr(GList) list = g_hash_table_get_keys(ids);
    g_autoptr(GString) tenants = g_string_new(NULL);

    for (const GList *id = list; id; id = id->next) {
        const struct tenant *tenant = vlan_tenant(tree, GPOINTER_TO_INT(id->data));

        if (tenant) {
            text_append_item(tenants, ", ", tenant->name);
        }
    }
    if (tenants->len) {
        finding_judge(add_finding(leaf, "", name, "bridged"), VERDICT_FOREIGN,
                      "the operator's port is in the VLAN of %s", tenants->str);
    }
}

void
strays_report(const struct leaf *leaf, const struct tree *tree, GHashTable *cloud_wiring)
{
    const struct port *first = leaf->ports->pdata[0];
    const char *name = NULL;
    json_t *value = NULL;

    g_ptr_array_set_size(leaf->strays, 0);
    json_object_foreach (json_at(tree->root, "interface"), name, value) {
        const char *vrf = tree_vrf_of(tree, value);
        g_autofree char *key = wiring_port_key(leaf->address, name);
        const struct tenant *tenant =
            tenants_find_vni(first->target->snapshot->tenants, vrf_tenant_vni(tree, vrf));

        if (vrf_tenant_vni(tree, vrf) && !g_hash_table_contains(cloud_wiring, key)) {
            struct finding *finding = add_finding(leaf, "", name, vrf);

            finding->tenant = tenant ? g_strdup(tenant->name) : NULL;
            finding->found_network = vrf_tenant_vni(tree, vrf);
            finding_judge(
                finding, VERDICT_LEAK,
                "it is in a tenant's VRF, but no host is wired to it; take it out on the leaf");
        } else if (!g_hash_table_contains(cloud_wiring, key)) {
            report_vlans(leaf, tree, name, value);
        }
    }
    json_object_foreach (json_at(tree->root, "vrf"), name, value) {
        const char *vni = json_object_iter_key(json_object_iter(json_at(value, "evpn/vni")));
        g_autofree char *found = vni ? g_strconcat("VNI ", vni, NULL) : g_strdup("no VNI");
        int number = 0;
        const struct tenant *tenant =
            text_to_int(vni, 1, VNI_MAX, &number)
                ? tenants_find_vni(first->target->snapshot->tenants, number)
                : NULL;

        if (tenant && number != vrf_tenant_vni(tree, name)) {
            struct finding *finding = add_finding(leaf, "vrf ", name, found);

            finding->tenant = g_strdup(tenant->name);
            finding->found_network = number;
            finding_judge(
                finding, VERDICT_LEAK,
                "it has a tenant's VNI, and so joins that tenant's network; change its VNI on the leaf");
        } else if (!vrf_tenant_vni(tree, name) &&
                   !text_matches("default|mgmt|" PARKING_VRF, name)) {
            finding_judge(add_finding(leaf, "vrf ", name, found), VERDICT_FOREIGN,
                          "the operator's");
        }
    }
}

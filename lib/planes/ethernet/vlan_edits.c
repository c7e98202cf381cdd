#include "planes/ethernet/vlan_edits.h"

#include "planes/ethernet/networks.h"
#include "planes/ethernet/vlan.h"
#include "util/each.h"

static void
unset(struct patch *patch, const struct tree *tree, const char *name, const char *path)
{
    if (json_at(tree_interface(tree, name), path)) {
        patch_put_for_port(patch->nulls, name, path, json_null());
    }
}

bool
vlan_add_port(struct patch *patch, const struct tree *tree, const struct port *port)
{
    const char *name = port->want->wire->switch_port;
    g_autoptr(GPtrArray) tenants = vlan_wanted_tenants(port);
    g_auto(bridge_port_t) wanted = vlan_wanted_port(tree, port, tenants);
    g_autoptr(GList) list = g_hash_table_get_keys(wanted.listed);

    /* It leaves the bridge altogether, since without a list it would have every VLAN. */
    if (!list) {
        unset(patch, tree, name, "bridge");
        return false;
    }
    unset(patch, tree, name, VLAN_BRIDGE "/access");
    unset(patch, tree, name, VLAN_BRIDGE "/vlan");
    unset(patch, tree, name, tree->schema->port_vrf);
    unset(patch, tree, name, "link/state");
    patch_put_for_port(patch->values, name, "link/state", json_pack("{s:{}}", "up"));
    if (wanted.access) {
        unset(patch, tree, name, VLAN_BRIDGE "/untagged");
        patch_put_for_port(patch->values, name, VLAN_BRIDGE "/access",
                           json_integer(GPOINTER_TO_INT(list->data)));
    } else if (!wanted.untagged) {
        patch_put_for_port(patch->values, name, VLAN_BRIDGE "/untagged", json_string("none"));
    }
    for (const GList *id = list; id && !wanted.access; id = id->next) {
        g_autofree char *path = g_strdup_printf(VLAN_BRIDGE "/vlan/%d", GPOINTER_TO_INT(id->data));

        patch_put_for_port(patch->values, name, path, json_object());
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        g_autofree char *path = g_strdup_printf(VLAN_BRIDGE "/vlan/%d/vni/%d", tenant_vlan(tenant),
                                                tenant_l2vni(tenant));

        if (!bridge_has_tenant(tree, tenant)) {
            json_put(patch->values, path, json_object());
        }
    }
    return true;
}

static bool
is_changing(const GPtrArray *changing, const char *name)
{
    FOR_EACH (struct port, port, changing) {
        if (g_str_equal(port->want->wire->switch_port, name)) {
            return true;
        }
    }
    return false;
}

static void
add_used(GHashTable *used, const struct tree *tree, const char *name, const json_t *interface)
{
    g_auto(bridge_port_t) port = bridge_port_read(tree, interface);
    g_autoptr(GList) list = g_hash_table_get_keys(port.listed);

    for (const GList *id = list; id; id = id->next) {
        g_hash_table_add(used, id->data);
    }
    bridge_set_add(used, port.untagged);
    bridge_set_add(used, bridge_gateway_vlan(name, interface));
}

void
vlan_drop_unused(struct patch *patch, const struct tree *tree, const GPtrArray *changing)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    const char *name = NULL;
    json_t *interface = NULL;

    json_object_foreach (json_at(tree->root, "interface"), name, interface) {
        if (!is_changing(changing, name)) {
            add_used(used, tree, name, interface);
        }
    }
    json_object_foreach (json_at(patch->values, "interface"), name, interface) {
        add_used(used, tree, name, interface);
    }
    FOR_EACH (struct tenant, tenant, tree->tenants) {
        g_autofree char *path = g_strdup_printf(VLAN_BRIDGE "/vlan/%d", tenant_vlan(tenant));

        if (tenant_vlan(tenant) && bridge_has_tenant(tree, tenant) &&
            !bridge_set_has(used, tenant_vlan(tenant))) {
            json_put(patch->nulls, path, json_null());
        }
    }
}

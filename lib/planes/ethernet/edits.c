#include "planes/ethernet/edits.h"

#include "planes/ethernet/roles.h"
#include "planes/ethernet/vlan_edits.h"
#include "planes/ethernet/vrf.h"
#include "util/each.h"

static void
put_vrf(json_t *root, const char *name, json_t *value)
{
    g_autofree char *path = g_strconcat("vrf/", name, NULL);

    json_put(root, path, value);
}

/* Touches our own keys only: unsetting the interface would take the operator's MTU and QoS. */
static void
set_port(struct patch *patch, const struct tree *tree, const char *port, const char *vrf, bool up)
{
    const struct schema *schema = tree->schema;
    const char *sets[] = {schema->port_address, schema->port_address6, "link/state"};

    /* These are sets, which a new member would join. */
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        if (json_object_size(json_at(tree_interface(tree, port), sets[i]))) {
            patch_put_for_port(patch->nulls, port, sets[i], json_null());
        }
    }
    patch_put_for_port(patch->values, port, schema->port_vrf, json_string(vrf));
    patch_put_for_port(patch->values, port, "link/state", json_pack("{s:{}}", up ? "up" : "down"));
}

static void
set_address(struct patch *patch, const struct tree *tree, const struct wire *wire)
{
    const struct schema *schema = tree->schema;
    g_autoptr(json_t) switches = port_ipv6_switches(tree, wire);

    if (json_object_size(switches)) {
        patch_put_for_port(patch->values, wire->switch_port, schema->port_ipv6,
                           json_incref(switches));
    }
    patch_put_for_port(patch->values, wire->switch_port,
                       wire_is_ipv6(wire) ? schema->port_address6 : schema->port_address,
                       json_pack("{s:{}}", wire_gateway(wire)));
}

static void
add_port(struct patch *patch, const struct tree *tree, const struct port *port,
         const json_t *fragment)
{
    const struct want *want = port->want;
    bool routed = wire_role(want->wire) == &east_west_role;

    if (!routed && vlan_add_port(patch, tree, port)) {
        return;
    }
    if (!routed || want->intent == INTENT_PARK) {
        set_port(patch, tree, want->wire->switch_port, PARKING_VRF, false);
        if (!tree_vrf(tree, PARKING_VRF)) {
            put_vrf(patch->values, PARKING_VRF, json_pack("{s:s}", "table", "auto"));
        }
        return;
    }

    g_autofree char *vrf = vrf_name(tree, want->selector);
    g_autoptr(json_t) definition =
        vrf_definition(tree, want->selector, wire_is_ipv6(want->wire), fragment);

    set_port(patch, tree, want->wire->switch_port, vrf, true);
    set_address(patch, tree, want->wire);
    if (!tree_contains(tree_vrf(tree, vrf), definition)) {
        /* Another port of this patch may need another family in the same VRF. */
        g_autoptr(json_t) root = json_pack("{s:{s:O}}", "vrf", vrf, definition);

        json_object_update_recursive(patch->values, root);
    }
}

static bool
is_left_by(const struct tree *tree, const GPtrArray *ports, const char *vrf)
{
    FOR_EACH (struct port, port, ports) {
        if (g_str_equal(tree_vrf_of(tree, tree_interface(tree, port->want->wire->switch_port)),
                        vrf)) {
            return true;
        }
    }
    return false;
}

/* An interface may name a VRF, but so may another VRF's import or a service. */
static bool
is_named_once(const char *text, const char *vrf)
{
    g_autofree char *quoted = g_strdup_printf("\"%s\"", vrf);
    const char *first = strstr(text, quoted);

    return first && !strstr(first + 1, quoted);
}

static void
drop_unused_vrfs(struct patch *patch, const struct tree *tree, const GPtrArray *ports,
                 const GPtrArray *tenants)
{
    g_autoptr(json_t) after = json_deep_copy(tree->root);
    g_autoptr(json_t) values = json_deep_copy(patch->values);
    const char *name = NULL;
    json_t *vrf = NULL;

    json_object_update_recursive(after, values);

    g_autofree char *text = json_to_line(after);

    json_object_foreach (json_at(tree->root, "vrf"), name, vrf) {
        int vni = vrf_vni_in_name(name);

        if (vni && vrf_is_as_named(tree, name) && is_named_once(text, name) &&
            (tenants_find_vni(tenants, vni) || is_left_by(tree, ports, name))) {
            put_vrf(patch->nulls, name, json_null());
        }
    }
}

struct patch *
edits_for_ports(const struct tree *tree, const GPtrArray *ports, const GPtrArray *tenants,
                const json_t *fragment)
{
    struct patch *patch = patch_new();

    FOR_EACH (struct port, port, ports) {
        add_port(patch, tree, port, fragment);
    }
    if (tenants) {
        vlan_drop_unused(patch, tree, ports);
    }
    drop_unused_vrfs(patch, tree, ports, tenants);
    return patch;
}

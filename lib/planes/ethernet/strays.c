#include "planes/ethernet/strays.h"

#include "planes/ethernet/bridge.h"
#include "planes/ethernet/networks.h"
#include "planes/ethernet/vrf.h"
#include "util/each.h"
#include "util/text.h"

struct stray_report {
    const char *address; /* Of the leaf. */
    GPtrArray *findings;
};

static struct finding *
add_finding(const struct stray_report *out, const char *kind, const char *name, const char *found)
{
    g_autofree char *device = g_strdup_printf("%s %s%s", out->address, kind, name);
    struct finding *finding = report_add(out->findings, ETHERNET_PLANE, NULL, NULL, device);

    finding->found = g_strdup(found);
    return finding;
}

static void
judge_leak(struct finding *finding, const struct tenant *tenant, const char *detail)
{
    finding->tenant = g_strdup(tenant->name);
    finding->found_network = tenant_network(tenant);
    finding_judge(finding, VERDICT_LEAK, "%s", detail);
}

/* The way out of a tenant's VLAN is such a port, so this is no leak. */
static void
report_bridge_port(const struct stray_report *out, const struct tree *tree, const char *name,
                   const json_t *interface)
{
    g_auto(bridge_port_t) port = bridge_port_read(tree, interface);
    g_autoptr(GPtrArray) tenants = bridge_tenants_of(tree, &port);
    g_autoptr(GString) names = g_string_new(NULL);

    FOR_EACH (struct tenant, tenant, tenants) {
        text_append_item(names, ", ", tenant->name);
    }
    if (names->len) {
        finding_judge(add_finding(out, "", name, "bridged"), VERDICT_FOREIGN,
                      "the operator's port is in the VLAN of %s", names->str);
    }
}

/* The name of another tenant's gateway in the same VRF, or NULL. */
static const char *
find_other_gateway(const struct tree *tree, const char *vrf, const struct tenant *tenant)
{
    const char *name = NULL;
    json_t *interface = NULL;

    json_object_foreach (json_at(tree->root, "interface"), name, interface) {
        const struct tenant *other = bridge_tenant(tree, bridge_gateway_vlan(name, interface));

        if (other && other != tenant && g_str_equal(tree_vrf_of(tree, interface), vrf)) {
            return name;
        }
    }
    return NULL;
}

/* The leaf routes between the gateways of one VRF. */
static void
report_gateway(const struct stray_report *out, const struct tree *tree, const char *name,
               const json_t *interface)
{
    const struct tenant *tenant = bridge_tenant(tree, bridge_gateway_vlan(name, interface));
    const char *vrf = tree_vrf_of(tree, interface);

    if (!tenant) {
        return;
    }

    struct finding *finding = add_finding(out, "", name, vrf);
    const char *other = find_other_gateway(tree, vrf, tenant);

    if (other && !json_object_size(json_at(interface, "acl"))) {
        g_autofree char *detail = g_strdup_printf(
            "the leaf routes between this tenant's VLAN and another's, by %.40s; give each a VRF of its own, or an ACL",
            other);

        judge_leak(finding, tenant, detail);
    } else {
        finding_judge(finding, VERDICT_FOREIGN, "the operator's gateway in the VLAN of %s%s",
                      tenant->name,
                      other ? "; only its ACL, which is not judged, keeps other tenants out" : "");
    }
}

static void
report_interfaces(const struct stray_report *out, const struct tree *tree, GHashTable *cloud_wiring)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (json_at(tree->root, "interface"), name, value) {
        const char *vrf = tree_vrf_of(tree, value);
        g_autofree char *key = wiring_port_key(out->address, name);
        const struct tenant *tenant = tenants_find_vni(tree->tenants, vrf_tenant_vni(tree, vrf));

        if (g_hash_table_contains(cloud_wiring, key)) {
            continue;
        }
        if (vrf_tenant_vni(tree, vrf)) {
            struct finding *finding = add_finding(out, "", name, vrf);

            finding->tenant = tenant ? g_strdup(tenant->name) : NULL;
            finding->found_network = vrf_tenant_vni(tree, vrf);
            finding_judge(
                finding, VERDICT_LEAK,
                "it is in a tenant's VRF, but no host is wired to it; take it out on the leaf");
        } else {
            report_bridge_port(out, tree, name, value);
            report_gateway(out, tree, name, value);
        }
    }
}

/* A tenant that has one of these VNIs, other than 'own_vni'. */
static const struct tenant *
find_by_vni(const struct tree *tree, const json_t *vnis, int own_vni)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);

    bridge_add_numbers(numbers, vnis);
    g_hash_table_remove(numbers, GINT_TO_POINTER(own_vni));
    if (!g_hash_table_size(numbers)) {
        return NULL;
    }
    FOR_EACH (struct tenant, tenant, tree->tenants) {
        if (g_hash_table_contains(numbers, GINT_TO_POINTER(tenant_vni(tenant))) ||
            g_hash_table_contains(numbers, GINT_TO_POINTER(tenant_l2vni(tenant)))) {
            return tenant;
        }
    }
    return NULL;
}

static void
report_vrfs(const struct stray_report *out, const struct tree *tree, const json_t *fragment)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (json_at(tree->root, "vrf"), name, value) {
        const char *vni = json_object_iter_key(json_object_iter(json_at(value, "evpn/vni")));
        g_autofree char *found = vni ? g_strconcat("VNI ", vni, NULL) : g_strdup("no VNI");
        int own_vni = vrf_tenant_vni(tree, name);
        const struct tenant *joined = find_by_vni(tree, json_at(value, "evpn/vni"), own_vni);
        const struct tenant *routed = vrf_routes_to_tenant(tree, name, fragment);

        if (joined) {
            judge_leak(
                add_finding(out, "vrf ", name, found), joined,
                "it has a tenant's VNI, and so joins that tenant's network; change its VNI on the leaf");
        } else if (own_vni && routed) {
            judge_leak(
                add_finding(out, "vrf ", name, found), routed,
                "it is another tenant's, and exchanges routes with this one; remove that on the leaf");
        } else if (vni && g_str_equal(name, PARKING_VRF)) {
            finding_judge(add_finding(out, "vrf ", name, found), VERDICT_DRIFT,
                          "parked ports must lead nowhere; remove its VNI on the leaf");
        } else if (routed) {
            finding_judge(add_finding(out, "vrf ", name, found), VERDICT_FOREIGN,
                          "the operator's; it exchanges routes with tenant %s", routed->name);
        } else if (!own_vni && !text_matches("default|mgmt|" PARKING_VRF, name)) {
            finding_judge(add_finding(out, "vrf ", name, found), VERDICT_FOREIGN, "the operator's");
        }
    }
}

static void
report_vlans(const struct stray_report *out, const struct tree *tree, const char *bridge,
             const json_t *vlans)
{
    const char *id = NULL;
    json_t *vlan = NULL;

    json_object_foreach ((json_t *)vlans, id, vlan) {
        int number = 0;
        const struct tenant *own = NULL;

        if (g_str_equal(bridge, "br_default") && text_to_int(id, 1, VLAN_MAX, &number)) {
            own = bridge_tenant(tree, number);
        }

        const struct tenant *joined =
            find_by_vni(tree, json_at(vlan, "vni"), own ? tenant_l2vni(own) : 0);

        if (joined) {
            judge_leak(
                add_finding(out, "vlan ", id, bridge), joined,
                "it has a tenant's VNI, and so joins that tenant's network; change its VNI on the leaf");
        } else if (own && json_object_size(json_at(vlan, "vni")) > 1) {
            judge_leak(add_finding(out, "vlan ", id, bridge), own,
                       "it has a VNI beside its tenant's; remove that on the leaf");
        }
    }
}

/* A route target joins two VNIs as sharing one would. */
static void
report_route_targets(const struct stray_report *out, const struct tree *tree)
{
    static const char *const directions[] = {"import", "export", "both"};
    const char *id = NULL;
    json_t *vni = NULL;

    json_object_foreach (json_at(tree->root, "evpn/vni"), id, vni) {
        const struct tenant *joined = NULL;
        int number = 0;

        text_to_int(id, 1, VNI_MAX, &number);
        for (size_t i = 0; i < G_N_ELEMENTS(directions) && !joined; i++) {
            joined = vrf_target_tenant(tree, json_at(json_at(vni, "route-target"), directions[i]),
                                       NULL, number);
        }
        if (joined) {
            judge_leak(add_finding(out, "vni ", id, "a route target"), joined,
                       "it has the route target of a tenant's VNI; remove that on the leaf");
        }
    }
}

void
strays_report(const char *address, const struct tree *tree, const json_t *fragment,
              GHashTable *cloud_wiring, GPtrArray *report)
{
    struct stray_report out = {address, report};
    const char *name = NULL;
    json_t *bridge = NULL;

    g_ptr_array_set_size(report, 0);
    report_interfaces(&out, tree, cloud_wiring);
    report_vrfs(&out, tree, fragment);
    json_object_foreach (json_at(tree->root, "bridge/domain"), name, bridge) {
        report_vlans(&out, tree, name, json_at(bridge, "vlan"));
    }
    report_route_targets(&out, tree);
}

#include "planes/ethernet/port.h"

#include "planes/ethernet/bridge.h"
#include "planes/ethernet/live.h"
#include "planes/ethernet/roles.h"
#include "planes/ethernet/vrf.h"
#include "util/text.h"

void
port_setting_clear(struct port_setting *setting)
{
    g_free(setting->addresses);
}

struct port_setting
port_setting_read(const struct tree *tree, const struct wire *wire)
{
    json_t *interface = tree_interface(tree, wire->switch_port);
    g_autoptr(json_t) addresses = tree_addresses(tree, interface);
    GString *list = g_string_new(NULL);
    const char *address = NULL;
    json_t *value = NULL;

    json_object_foreach (addresses, address, value) {
        text_append_item(list, " ", address);
    }
    return (struct port_setting){
        .vrf = tree_vrf_of(tree, interface),
        .vni = vrf_tenant_vni(tree, tree_vrf_of(tree, interface)),
        .addresses = g_string_free(list, FALSE),
        .has_wired_address =
            wire_gateway(wire) && json_object_get(addresses, wire_gateway(wire)) != NULL,
        .address_count = json_object_size(addresses),
        .up = interface && !json_at(interface, "link/state/down"),
    };
}

json_t *
port_ipv6_switches(const struct tree *tree, const struct wire *wire)
{
    const json_t *ipv6 = json_at(tree_interface(tree, wire->switch_port), tree->schema->port_ipv6);
    const char *keys[] = {tree->schema->switch_key, "forward"};
    json_t *needed = json_object();

    /* Both are on by default. */
    for (size_t i = 0; wire_is_ipv6(wire) && i < G_N_ELEMENTS(keys); i++) {
        g_autoptr(json_t) on = json_string(tree->schema->switch_on);
        const json_t *value = json_object_get(ipv6, keys[i]);

        if (value && !tree_contains(value, on)) {
            json_object_set(needed, keys[i], on);
        }
    }
    return needed;
}

static char *
role_in_other_interface(const struct tree *tree, const char *port)
{
    g_autofree char *subinterface = g_strconcat(port, ".", NULL);
    const char *name = NULL;
    json_t *other = NULL;

    json_object_foreach (json_at(tree->root, "interface"), name, other) {
        if (tree_lists(json_at(other, "bond/member"), port)) {
            return g_strdup_printf("is a member of the bond %s", name);
        }
        if (g_str_has_prefix(name, subinterface)) {
            return g_strdup_printf("has the subinterface %s", name);
        }
    }
    json_object_foreach (json_at(tree->root, "vrf"), name, other) {
        if (tree_lists(json_at(other, "router/bgp/neighbor"), port)) {
            return g_strdup_printf("is a BGP neighbour interface in VRF %s", name);
        }
    }
    return NULL;
}

char *
port_routed_use(const struct tree *tree, const struct wire *wire)
{
    g_auto(port_setting_t) setting = port_setting_read(tree, wire);
    const char *port = wire->switch_port;
    json_t *interface = tree_interface(tree, port);
    json_t *breakout = json_at(interface, "link/breakout");
    bool tenant_vrf = setting.vni != 0;

    if (json_object_size(breakout) && !json_object_get(breakout, "1x")) {
        return g_strdup("is broken out or disabled");
    }
    if (wire_role(wire) == &east_west_role &&
        json_object_size(json_at(interface, "bridge/domain"))) {
        return g_strdup("is a bridge port");
    }
    if (!tenant_vrf && !g_str_equal(setting.vrf, PARKING_VRF) &&
        !g_str_equal(setting.vrf, "default")) {
        return g_strdup_printf("is in the operator's VRF %s", setting.vrf);
    }
    /* In a tenant's VRF, another address most likely means another host's VM on the same port. */
    if (setting.address_count > (size_t)setting.has_wired_address &&
        !(tenant_vrf && setting.has_wired_address)) {
        return g_strdup_printf("has the address %s, which is not in this host's wiring",
                               setting.addresses);
    }
    return role_in_other_interface(tree, port);
}

/* NVUE can record an apply that failed halfway, so its word for the intent is not enough.  Older
 * releases do not say whether a port is shut, but one that has a link is not. */
static bool
runs_as_set(const json_t *live, const struct port_setting *setting)
{
    const char *admin = live_admin_status(live);

    return g_str_equal(live_master(live), setting->vrf) &&
           (!admin || g_str_equal(admin, "up") == setting->up) &&
           (setting->up || g_strcmp0(live_link(live), "up") != 0);
}

void
port_note_running_vrf(const struct port *port, const struct tree *tree,
                      const struct port_setting *setting, struct finding *finding)
{
    if (port->live && !runs_as_set(port->live, setting)) {
        int vni = vrf_tenant_vni(tree, live_master(port->live));

        /* The one that it is set to may matter more. */
        finding_found_in(finding, tenants_find_vni(tree->tenants, finding->found_network));
        finding_found_in(finding, tenants_find_vni(tree->tenants, vni));
    }
}

static void
judge_link(const struct port *port, bool attached, struct finding *finding)
{
    const char *link = live_link(port->live);
    g_autofree char *protodown =
        live_is_protodown(port->live)
            ? live_explain_protodown(port->live, port->want->wire->switch_port)
            : NULL;

    if (!link) {
        finding_judge(finding, VERDICT_UNKNOWN,
                      "the leaf does not show the port's link; see 'nv show interface %s' there",
                      port->want->wire->switch_port);
    } else if (protodown) {
        /* A parked port is as it should be, but its next VM would have no link. */
        finding_judge(finding, attached ? VERDICT_DOWN : VERDICT_OK, "%s", protodown);
    } else if (attached && !g_str_equal(link, "up")) {
        finding_judge(finding, VERDICT_DOWN, "no link; check the cable and the guest's driver");
    }
}

void
port_judge_live(const struct port *port, const struct tree *tree, bool attached,
                struct finding *finding)
{
    g_auto(port_setting_t) setting = port_setting_read(tree, port->want->wire);
    const char *doubt = json_text_at(port->live, LIVE_DOUBT);
    const char *master = live_master(port->live);
    const char *link = live_link(port->live);

    if (json_at(tree_interface(tree, port->want->wire->switch_port), VLAN_BRIDGE)) {
        setting.vrf = "br_default";
    }
    if (doubt) {
        finding_judge(
            finding, VERDICT_UNKNOWN,
            "the leaf does not show which VRF the port runs in: %s; see 'ip link show %s' there",
            doubt, port->want->wire->switch_port);
    } else if (!runs_as_set(port->live, &setting)) {
        finding_judge(finding,
                      attached && g_str_equal(master, setting.vrf) ? VERDICT_MISSING : VERDICT_LEAK,
                      NOT_RUNNING " (the port is in VRF %s, with its link %.10s); " RELOAD_IT,
                      master, link ? link : "unknown");
    } else {
        judge_link(port, attached, finding);
    }
}

bool
port_has_user(const struct port *port)
{
    const struct want *want = port->want;

    return (want->intent == INTENT_PARK && want->network) ||
           facts_domain_with(port->target->snapshot->facts, want->address);
}

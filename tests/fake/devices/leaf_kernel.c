/* What 'ip', 'bridge' and 'ss' print for the running configuration, as ifupdown2 would have set it
 * up.  There is no BGP: a VRF with a VNI has one route through it, and a test adds any others. */
#include "fake/devices/leaf_private.h"
#include "model/ip.h"
#include "util/text.h"

#define BRIDGE "bridge/domain/br_default"
#define FIRST_TABLE 1001
#define FIRST_L3_VLAN 3000

struct kernel_view {
    const struct fake_leaf *leaf;
    json_t *links;
    json_t *vlans;
    json_t *tunnels;
    GString *routes;
    GString *routes6;
};

static json_t *
add_link(const struct kernel_view *view, const char *name, bool up, const char *master,
         const char *kind, const char *data)
{
    json_t *link = json_pack("{s:s, s:[s, s*], s:s*}", "ifname", name, "flags", "BROADCAST",
                             up ? "UP" : NULL, "master", master);

    if (kind) {
        json_put(link, "linkinfo/info_kind", json_string(kind));
        json_put(link, "linkinfo/info_data", leaf_config_parse(data));
    }
    json_array_append_new(view->links, link);
    return link;
}

static void
add_vlan_link(const struct kernel_view *view, const char *name, bool up, const char *master,
              const char *lower, int vlan)
{
    g_autofree char *data = g_strdup_printf("{'protocol':'802.1Q', 'id':%d}", vlan);

    json_object_set_new(add_link(view, name, up, master, "vlan", data), "link", json_string(lower));
}

static json_t *
add_entry(json_t *list, const char *name, const char *member)
{
    json_t *entries = json_array();

    json_array_append_new(list, json_pack("{s:s, s:o}", "ifname", name, member, entries));
    return entries;
}

static void
add_vxlan(const struct kernel_view *view, const char *name, const char *bridge, json_t **vlans,
          json_t **tunnels)
{
    add_link(view, bridge, true, NULL, "bridge", "{'vlan_filtering':1}");
    add_link(view, name, true, bridge, "vxlan", "{'external':true, 'id':0, 'local':'10.255.0.1'}");
    *vlans = add_entry(view->vlans, name, "vlans");
    *tunnels = add_entry(view->tunnels, name, "tunnels");
}

static void
add_tunnel(json_t *vlans, json_t *tunnels, int vlan, const char *vni)
{
    json_array_append_new(vlans, json_pack("{s:i}", "vlan", vlan));
    json_array_append_new(tunnels, json_pack("{s:i, s:I}", "vlan", vlan, "tunid",
                                             (json_int_t)g_ascii_strtoll(vni, NULL, 10)));
}

static void
add_vrf(const struct kernel_view *view, const char *name, int table)
{
    g_autofree char *data = g_strdup_printf("{'table':%d}", table);

    add_link(view, name, true, NULL, "vrf", data);
    g_string_append_printf(view->routes, "unreachable default table %s metric 4278198272 \n", name);
    g_string_append_printf(
        view->routes6, "unreachable default dev lo table %s metric 4278198272 pref medium\n", name);
}

static void
add_vrfs(const struct kernel_view *view)
{
    json_t *vlans = NULL;
    json_t *tunnels = NULL;
    const char *name = NULL;
    json_t *vrf = NULL;
    int count = 0;

    add_vrf(view, "mgmt", FIRST_TABLE);
    add_vxlan(view, "vxlan99", "br_l3vni", &vlans, &tunnels);
    json_object_foreach (json_at(view->leaf->running, "vrf"), name, vrf) {
        if (g_str_equal(name, "default") || g_str_equal(name, "mgmt")) {
            continue;
        }

        const char *vni = json_object_iter_key(json_object_iter(json_at(vrf, "evpn/vni")));
        g_autofree char *gateway = g_strdup_printf("vlan%d_l3", FIRST_L3_VLAN + ++count);

        add_vrf(view, name, FIRST_TABLE + count);
        if (vni) {
            add_vlan_link(view, gateway, true, name, "br_l3vni", FIRST_L3_VLAN + count);
            add_tunnel(vlans, tunnels, FIRST_L3_VLAN + count, vni);
            g_string_append_printf(
                view->routes,
                "172.31.0.0/31 via 10.255.0.2 dev %s table %s proto bgp metric 20 onlink \n",
                gateway, name);
        }
        if (view->leaf->route_source) {
            view->leaf->route_source(name, vni ? gateway : NULL, view->routes,
                                     view->leaf->route_data);
        }
        if (leaf_ports_advertised_vni(view->leaf, name, true)) {
            g_string_append_printf(
                view->routes6,
                "fd02:ff::/64 via ::ffff:10.255.0.2 dev %s table %s proto bgp metric 20 onlink pref medium\n",
                gateway, name);
        }
    }
}

static void
add_bridge(const struct kernel_view *view)
{
    json_t *vlans = NULL;
    json_t *tunnels = NULL;
    const char *id = NULL;
    json_t *vlan = NULL;

    add_vxlan(view, "vxlan48", "br_default", &vlans, &tunnels);
    json_object_foreach (json_at(view->leaf->running, BRIDGE "/vlan"), id, vlan) {
        const char *vni = json_object_iter_key(json_object_iter(json_at(vlan, "vni")));

        if (vni) {
            add_tunnel(vlans, tunnels, (int)g_ascii_strtoll(id, NULL, 10), vni);
        }
    }
}

static const char *
master_of(const struct kernel_view *view, const char *name, const json_t *interface)
{
    const char *vrf = leaf_config_vrf(view->leaf, interface);
    const char *other_name = NULL;
    json_t *other = NULL;

    json_object_foreach (json_at(view->leaf->running, "interface"), other_name, other) {
        if (json_object_get(json_at(other, "bond/member"), name)) {
            return other_name;
        }
    }
    if (json_at(interface, BRIDGE)) {
        return "br_default";
    }
    return g_str_equal(vrf, "default") ? NULL : vrf;
}

static void
add_routes(const struct kernel_view *view, const char *name, const json_t *interface)
{
    const char *vrf = leaf_config_vrf(view->leaf, interface);
    g_autofree char *table = g_strconcat(" table ", vrf, NULL);
    const char *in_table = g_str_equal(vrf, "default") ? "" : table;
    g_autoptr(json_t) addresses = leaf_ports_addresses(view->leaf, interface);
    const char *address = NULL;
    json_t *value = NULL;

    json_object_foreach (addresses, address, value) {
        g_auto(GStrv) parts = g_strsplit(address, "/", 2);
        struct ip_address ip;

        if (!ip_parse(parts[0], &ip)) {
            g_error("%s is no address", address);
        }

        struct ip_text network =
            ip_format(ip_network(ip, (int)g_ascii_strtoll(parts[1], NULL, 10)));

        if (ip.bits == 32) {
            g_string_append_printf(view->routes, "%s/%s dev %s%s proto kernel scope link src %s \n",
                                   network.text, parts[1], name, in_table, parts[0]);
        } else {
            g_string_append_printf(view->routes6,
                                   "%s/%s dev %s%s proto kernel metric 256 pref medium\n",
                                   network.text, parts[1], name, in_table);
        }
    }
    if (leaf_ports_have_ipv6(view->leaf, interface)) {
        g_string_append_printf(view->routes6,
                               "fe80::/64 dev %s%s proto kernel metric 256 pref medium\n", name,
                               in_table);
    }
}

static void
add_interface(const struct kernel_view *view, const char *name, const json_t *interface)
{
    const char *master = master_of(view, name, interface);
    const char *dot = strchr(name, '.');
    bool up = !json_at(interface, "link/state/down");

    if (dot) {
        g_autofree char *lower = g_strndup(name, dot - name);

        add_vlan_link(view, name, up, master, lower, (int)g_ascii_strtoll(dot + 1, NULL, 10));
    } else if (g_str_has_prefix(name, "vlan")) {
        add_vlan_link(view, name, up, master, "br_default",
                      (int)g_ascii_strtoll(name + strlen("vlan"), NULL, 10));
    } else {
        json_t *link =
            add_link(view, name, up, master, json_at(interface, "bond") ? "bond" : NULL, "{}");
        const json_t *physical = json_object_get(view->leaf->ports, name);
        const char *protodown = json_text_at(physical, "protodown");
        bool has_carrier = !protodown && !json_is_true(json_at(physical, "unplugged"));

        if (protodown) {
            json_object_set_new(link, "proto_down", json_true());
            json_object_set_new(link, "proto_down_reason", json_pack("[s]", protodown));
        }
        if (up) {
            json_array_append_new(json_object_get(link, "flags"),
                                  json_string(has_carrier ? "LOWER_UP" : "NO-CARRIER"));
        }
    }
    if (g_strcmp0(master, "br_default") == 0) {
        leaf_ports_list_vlans(view->leaf, name, add_entry(view->vlans, name, "vlans"));
    } else if (up) {
        add_routes(view, name, interface);
    }
}

static void
append_json(GString *out, const json_t *value)
{
    g_autofree char *line = json_to_line(value);

    g_string_append_printf(out, "%s\n", line);
}

static void
append_routes(GString *out, const struct kernel_view *view, const GString *routes)
{
    const char *lost = view->leaf->faults.lacks_routes;
    g_auto(GStrv) lines = g_strsplit(routes->str, "\n", -1);

    for (char **line = lines; *line && **line; line++) {
        if (!lost || !strstr(*line, lost)) {
            g_string_append_printf(out, "%s\n", *line);
        }
    }
}

static bool
run_one(const struct kernel_view *view, const char *command, GString *out)
{
    const char *added = json_string_value(json_object_get(view->leaf->kernel_lines, command));

    if (g_str_equal(command, "ip -json -details link show")) {
        append_json(out, view->links);
    } else if (g_str_equal(command, "ip -json -details -statistics -statistics link show")) {
        leaf_links_add_statistics(view->leaf, view->links);
        append_json(out, view->links);
    } else if (g_str_equal(command, "bridge -json -compressvlans vlan show")) {
        append_json(out, view->vlans);
    } else if (g_str_equal(command, "bridge -json -compressvlans vlan tunnelshow")) {
        append_json(out, view->tunnels);
    } else if (g_str_equal(command, FAKE_LEAF_ROUTES)) {
        append_routes(out, view, view->routes);
    } else if (g_str_equal(command, FAKE_LEAF_ROUTES_6)) {
        append_routes(out, view, view->routes6);
    } else if (g_str_has_prefix(command, "echo ")) {
        g_string_append_printf(out, "%s\n", command + strlen("echo "));
    } else if (!text_matches("PATH=\\S+|ss -Hltn|ip -oneline (nexthop show|-[46] rule show)",
                             command)) {
        return false;
    }
    g_string_append(out, added ? added : "");
    if (g_str_has_suffix(command, "rule show")) {
        g_string_append(
            out,
            "1000:\tfrom all lookup [l3mdev-table]\n32765:\tfrom all lookup local\n32766:\tfrom all lookup main\n");
    }
    return true;
}

int
leaf_kernel_run(const struct fake_leaf *leaf, const char *commands, GString *out, GString *err)
{
    g_autoptr(json_t) links = leaf_config_parse("[{'ifname':'lo', 'flags':['LOOPBACK', 'UP']}]");
    g_autoptr(json_t) vlans = json_array();
    g_autoptr(json_t) tunnels = json_array();
    g_autoptr(GString) routes =
        g_string_new("10.255.0.2 via inet6 fe80::2 dev swp63 proto bgp metric 20 \n");
    g_autoptr(GString) routes6 = g_string_new(NULL);
    g_auto(GStrv) list = g_strsplit(commands, " && ", -1);
    struct kernel_view view = {leaf, links, vlans, tunnels, routes, routes6};
    const char *name = NULL;
    json_t *interface = NULL;

    if (leaf->route_source) {
        g_string_truncate(routes, 0);
        leaf->route_source("default", NULL, routes, leaf->route_data);
    }
    add_vrfs(&view);
    add_bridge(&view);
    json_object_foreach (json_at(leaf->running, "interface"), name, interface) {
        if (!g_str_equal(name, "lo")) {
            add_interface(&view, name, interface);
        }
    }
    /* A port that the configuration does not name is there, and shut. */
    json_object_foreach (leaf->ports, name, interface) {
        if (!json_object_get(json_at(leaf->running, "interface"), name)) {
            add_link(&view, name, false, NULL, NULL, NULL);
        }
    }
    for (char **command = list; *command; command++) {
        if (g_strcmp0(*command, leaf->faults.lacks_command) == 0 ||
            !run_one(&view, *command, out)) {
            g_string_append(err, "sh: command not found\n");
            return 127;
        }
    }
    return 0;
}

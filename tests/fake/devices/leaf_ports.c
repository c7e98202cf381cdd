/* What the ports do under the running configuration. */
#include "fake/devices/leaf_private.h"

#define BRIDGE "bridge/domain/br_default"

static json_t *
running_port(const struct fake_leaf *leaf, const char *port)
{
    return json_object_get(json_object_get(leaf->running, "interface"), port);
}

static const char *
first_key(json_t *object)
{
    return json_object_iter_key(json_object_iter(object));
}

static int
number_in(const char *text)
{
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : 0;
}

static int
number_at(const json_t *root, const char *path)
{
    const json_t *value = json_at(root, path);

    if (json_is_string(value)) {
        return number_in(json_string_value(value));
    }
    return (int)json_integer_value(value);
}

static bool
is_up(const json_t *interface)
{
    return interface && !json_at(interface, "link/state/down");
}

static json_t *
addresses_of(const struct fake_leaf *leaf, const json_t *interface)
{
    return json_at(interface, leaf->new_schema ? "ipv4/address" : "ip/address");
}

bool
leaf_ports_have_ipv6(const struct fake_leaf *leaf, const json_t *interface)
{
    const char *state = json_text_at(interface, leaf->new_schema ? "ipv6/state" : "ip/ipv6/enable");

    return !state || g_str_equal(state, leaf->new_schema ? "enabled" : "on");
}

json_t *
leaf_ports_addresses(const struct fake_leaf *leaf, const json_t *interface)
{
    json_t *addresses = json_object();
    const char *address = NULL;
    json_t *value = NULL;
    void *next = NULL;

    json_object_update(addresses, addresses_of(leaf, interface));
    json_object_update(addresses, json_at(interface, "ipv6/address"));
    json_object_foreach_safe (addresses, next, address, value) {
        if (strchr(address, ':') && !leaf_ports_have_ipv6(leaf, interface)) {
            json_object_del(addresses, address);
        }
    }
    return addresses;
}

/* As ifupdown2 chooses it: the port's, else the bridge's, else 1, whatever the port's list says. */
static int
untagged_vlan(const struct fake_leaf *leaf, const json_t *domain)
{
    if (number_at(domain, "access")) {
        return number_at(domain, "access");
    }
    if (!domain || g_strcmp0(json_text_at(domain, "untagged"), "none") == 0) {
        return 0;
    }
    if (number_at(domain, "untagged")) {
        return number_at(domain, "untagged");
    }

    int inherited = number_at(leaf->running, BRIDGE "/untagged");

    return inherited ? inherited : 1;
}

int
leaf_ports_advertised_vni(const struct fake_leaf *leaf, const char *name, bool ipv6)
{
    static const char *const needed[] = {"evpn", "router/bgp", "router/bgp/address-family/FAMILY",
                                         "router/bgp/address-family/FAMILY/redistribute/connected",
                                         "router/bgp/address-family/FAMILY/route-export/to-evpn"};
    const json_t *vrf = json_object_get(json_object_get(leaf->running, "vrf"), name);
    const char *key = leaf->new_schema ? "state" : "enable";
    const char *on = leaf->new_schema ? "enabled" : "on";

    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
        g_autoptr(GString) path = g_string_new(needed[i]);

        g_string_replace(path, "FAMILY", ipv6 ? "ipv6-unicast" : "ipv4-unicast", 1);
        if (g_strcmp0(json_text_at(json_at(vrf, path->str), key), on) != 0) {
            return 0;
        }
    }
    return number_in(first_key(json_at(vrf, "evpn/vni")));
}

static int
vlan_vni(const struct fake_leaf *leaf, int vlan)
{
    g_autofree char *path = g_strdup_printf(BRIDGE "/vlan/%d/vni", vlan);

    return number_in(first_key(json_at(leaf->running, path)));
}

/* A key is a list such as "10,20-29". */
static void
list_ranges(json_t *list, json_t *entries)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (list, key, value) {
        g_auto(GStrv) ranges = g_strsplit(key, ",", -1);

        for (char **range = ranges; *range; range++) {
            const char *dash = strchr(*range, '-');

            json_array_append_new(entries,
                                  json_pack("{s:i, s:o*}", "vlan", number_in(*range), "vlanEnd",
                                            dash ? json_integer(number_in(dash + 1)) : NULL));
        }
    }
}

void
leaf_ports_list_vlans(const struct fake_leaf *leaf, const char *port, json_t *entries)
{
    const json_t *domain = json_at(running_port(leaf, port), BRIDGE);
    json_t *own = json_at(domain, "vlan");

    if (untagged_vlan(leaf, domain)) {
        json_array_append_new(entries,
                              json_pack("{s:i, s:[s, s]}", "vlan", untagged_vlan(leaf, domain),
                                        "flags", "PVID", "Egress Untagged"));
    }
    if (!domain || json_at(domain, "access")) {
        return;
    }
    if (json_object_size(own) && !json_object_get(own, "all")) {
        list_ranges(own, entries);
    } else {
        list_ranges(json_at(leaf->running, BRIDGE "/vlan"), entries);
    }
}

struct fake_port
fake_leaf_port(struct fake_leaf *leaf, const char *port)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    if (!json_object_get(leaf->ports, port)) {
        g_error("the leaf %s has no port %s", leaf->address, port);
    }
    leaf_nvued_advance(leaf);

    const json_t *interface = running_port(leaf, port);
    const json_t *domain = json_at(interface, BRIDGE);
    g_autoptr(json_t) addresses = leaf_ports_addresses(leaf, interface);
    const char *address = first_key(addresses);
    struct fake_port state = {.up = is_up(interface), .bridged = domain != NULL};

    g_strlcpy(state.vrf, leaf_config_vrf(leaf, interface), sizeof state.vrf);
    g_strlcpy(state.address, address ? address : "", sizeof state.address);
    state.vni = leaf_ports_advertised_vni(leaf, state.vrf, strchr(state.address, ':') != NULL);
    if (domain) {
        state.untagged = untagged_vlan(leaf, domain);
        state.untagged_vni = vlan_vni(leaf, state.untagged);
    }
    return state;
}

bool
fake_leaf_port_has_vlan(struct fake_leaf *leaf, const char *port, int vlan)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    leaf_nvued_advance(leaf);

    g_autoptr(json_t) entries = json_array();

    leaf_ports_list_vlans(leaf, port, entries);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        int first = json_int_at(json_array_get(entries, i), "vlan", 0);

        if (first <= vlan && vlan <= json_int_at(json_array_get(entries, i), "vlanEnd", first)) {
            return true;
        }
    }
    return false;
}

int
fake_leaf_vlan_vni(struct fake_leaf *leaf, int vlan)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leaf->mutex);

    leaf_nvued_advance(leaf);
    return vlan_vni(leaf, vlan);
}

bool
leaf_ports_has_link(const struct fake_leaf *leaf, const char *port)
{
    const json_t *physical = json_object_get(leaf->ports, port);

    return is_up(running_port(leaf, port)) && !json_object_get(physical, "protodown") &&
           !json_is_true(json_object_get(physical, "unplugged"));
}

/* An older release shows none of this. */
static void
add_newer_members(const struct fake_leaf *leaf, const char *port, json_t *data)
{
    const json_t *interface = running_port(leaf, port);
    const char *vrf = leaf_config_vrf(leaf, interface);
    bool is_held = json_at(json_object_get(leaf->ports, port), "protodown") != NULL;

    leaf_links_add_carrier(leaf, port, data);
    json_put(data, "link/admin-status", json_string(is_up(interface) ? "up" : "down"));
    json_put(data, "link/oper-status", json_string(first_key(json_at(data, "link/state"))));
    json_put(data, "link/protodown", json_string(is_held ? "enabled" : "disabled"));
    if (json_at(interface, BRIDGE)) {
        json_put(data, "parent", json_string("br_default"));
    } else if (!g_str_equal(vrf, "default")) {
        json_put(data, "parent", json_string(vrf));
        json_put(data, "vrf", json_string(vrf));
    }
}

json_t *
leaf_ports_operational(const struct fake_leaf *leaf, const char *port)
{
    const json_t *physical = json_object_get(leaf->ports, port);
    const json_t *interface = running_port(leaf, port);
    const json_t *domain = json_at(interface, BRIDGE);
    bool has_link = leaf_ports_has_link(leaf, port);
    const char *status = has_link ? "up" : "down";

    if (!physical) {
        return NULL;
    }

    json_t *data = json_pack("{s:s, s:{s:{s:{}}}}", "type", "swp", "link", "state", status);

    if (addresses_of(leaf, interface)) {
        json_put(data, leaf->new_schema ? "ipv4/address" : "ip/address",
                 json_incref(addresses_of(leaf, interface)));
    }
    if (leaf->new_schema) {
        add_newer_members(leaf, port, data);
    }
    if (has_link && json_object_get(physical, "neighbor")) {
        json_put(data, "lldp/neighbor", json_incref(json_object_get(physical, "neighbor")));
    }
    if (domain) {
        json_put(data, BRIDGE, json_deep_copy(domain));
        if (!json_at(domain, "access") && untagged_vlan(leaf, domain)) {
            json_put(data, BRIDGE "/untagged", json_integer(untagged_vlan(leaf, domain)));
        }
    }
    return data;
}

/* As on an SN5610 with 5.18.3, the list does not show a bridge port's VLANs. */
json_t *
leaf_ports_list(const struct fake_leaf *leaf)
{
    json_t *all = json_object();
    const char *port = NULL;
    json_t *physical = NULL;

    json_object_foreach (leaf->ports, port, physical) {
        json_t *data = leaf_ports_operational(leaf, port);

        if (json_at(data, BRIDGE)) {
            json_put(data, BRIDGE, json_pack("{s:s}", "learning", "enabled"));
        }
        json_object_set_new(all, port, data);
    }
    return all;
}

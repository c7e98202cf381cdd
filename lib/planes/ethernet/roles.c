#include "planes/ethernet/roles.h"

#include "model/ip_link.h"
#include "model/rails.h"
#include "planes/ethernet/guest_routes.h"
#include "planes/ethernet/networks.h"
#include "planes/ethernet/settings.h"
#include "planes/list.h"

#define NIC_IP "SPX_NIC_IP"
#define LEAF_IP "SPX_LEAF_IP"
#define LEAF_PORT "SPX_LEAF_PORT"
#define MODE "MODE"

#define SHARED_BY_HOSTS "another host is wired to the same leaf port"

char *
wiring_canonical_port(const char *text)
{
    /* NVUE reads commas and dashes in a name as a range of ports. */
    return text_matches("(?i)swp[1-9][0-9]{0,2}(s[0-7])?", text) ? g_ascii_strdown(text, -1) : NULL;
}

/* Returns the row's problem, or NULL. */
static char *
read_far_end(struct wire *wire, const char *leaf, const char *port)
{
    wire->switch_name = wiring_canonical_leaf(leaf);
    if (!wire->switch_name) {
        return g_strdup_printf(LEAF_IP " '%.60s' is not an IP address", leaf);
    }
    wire->switch_port = wiring_canonical_port(port);
    if (!wire->switch_port) {
        return g_strdup_printf(LEAF_PORT " '%.60s' is not one port like swp1 or swp1s0", port);
    }
    wire->key = wiring_port_key(wire->switch_name, wire->switch_port);
    return NULL;
}

/* 'canonical' is NULL for a value that is not valid. */
static void
set_value(struct wire *wire, const char *attribute, const char *canonical, const char *given)
{
    wire_set(wire, attribute, canonical ? canonical : given, canonical != NULL);
}

static struct wire *
new_on_leaf(pci_address_t address, const struct port_role *role, const char *leaf, const char *port)
{
    struct wire *wire = wire_new_empty(address, role);

    wire->problem = read_far_end(wire, leaf ? leaf : "", port ? port : "");
    set_value(wire, LEAF_IP, wire->switch_name, leaf);
    set_value(wire, LEAF_PORT, wire->switch_port, port);
    return wire;
}

/* Returns the row's problem, or NULL. */
static char *
read_nic_ip(const char *text, struct ip_address *address)
{
    const char *problem = ip_link_read_nic(text, address);

    return problem ? g_strdup_printf(NIC_IP " '%.60s' %s", text, problem) : NULL;
}

struct wire *
wire_new(pci_address_t address, const char *nic_ip, const char *leaf, const char *port)
{
    struct wire *wire = new_on_leaf(address, &east_west_role, leaf, port);
    struct ip_address ip = {0};

    if (!wire->problem) {
        wire->problem = read_nic_ip(nic_ip ? nic_ip : "", &ip);
    }
    if (wire->problem) {
        wire_set(wire, NIC_IP, nic_ip, false);
        return wire;
    }
    wire_set(wire, NIC_IP, ip_format(ip).text, true);
    return wire;
}

struct wire *
wire_new_north_south(pci_address_t address, const char *mode, const char *leaf, const char *port)
{
    bool is_trunk = text_matches("(?i)trunk", mode);
    bool is_known = is_trunk || text_matches("(?i)access", mode);
    const struct port_role *role = is_trunk ? &trunk_role : &access_role;
    struct wire *wire = new_on_leaf(address, role, leaf, port);

    set_value(wire, MODE, is_known ? role->name : NULL, mode);
    if (!is_known) {
        wire_blame(wire, "the MODE of a north-south port must be access or trunk");
    }
    return wire;
}

static struct wire *
parse_east_west(pci_address_t address, const struct attributes *row)
{
    g_autofree char *nic_ip = attribute_text(row, NIC_IP);
    g_autofree char *leaf = attribute_text(row, LEAF_IP);
    g_autofree char *port = attribute_text(row, LEAF_PORT);

    return wire_new(address, nic_ip, leaf, port);
}

static struct wire *
parse_north_south(pci_address_t address, const struct attributes *row)
{
    g_autofree char *mode = attribute_text(row, MODE);
    g_autofree char *leaf = attribute_text(row, LEAF_IP);
    g_autofree char *port = attribute_text(row, LEAF_PORT);

    return wire_new_north_south(address, mode, leaf, port);
}

static bool
have_same_ip(const struct wire *a, const struct wire *b)
{
    return wire_value(a, NIC_IP) && g_strcmp0(wire_value(a, NIC_IP), wire_value(b, NIC_IP)) == 0;
}

static const char *
find_clash(const struct wire *a, const struct wire *b)
{
    if (a->key && g_strcmp0(a->key, b->key) == 0) {
        return "another device is wired to the same leaf port";
    }
    return have_same_ip(a, b) ? "another device has the same " NIC_IP : NULL;
}

static bool
is_named(const struct wire *wire, const char *word)
{
    g_autofree char *port = wiring_canonical_port(word);

    return port && g_strcmp0(port, wire->switch_port) == 0;
}

bool
wire_has_odd_address(const struct wire *wire)
{
    struct ip_address ip;

    return ip_parse(wire_value(wire, NIC_IP), &ip) && !ip_is_v6(ip) && ip_is_odd(ip);
}

bool
wire_is_ipv6(const struct wire *wire)
{
    struct ip_address ip;

    return ip_parse(wire_value(wire, NIC_IP), &ip) && ip_is_v6(ip);
}

const char *
wire_gateway(const struct wire *wire)
{
    struct ip_address ip;

    if (!ip_parse(wire_value(wire, NIC_IP), &ip)) {
        return NULL;
    }

    g_autofree char *text =
        g_strdup_printf("%s/%d", ip_format(ip_peer(ip)).text, ip_link_length(ip));

    return g_intern_string(text);
}

static char *
remark_odd_address(const struct wire *wire)
{
    if (!wire_has_odd_address(wire)) {
        return NULL;
    }
    return g_strdup_printf(
        NIC_IP " %s is odd, so the leaf gets %s; Spectrum-X gives the NIC the even address",
        wire_value(wire, NIC_IP), wire_gateway(wire));
}

static char *
subnet(const struct wire *wire)
{
    struct ip_address ip;

    if (!ip_parse(wire_value(wire, NIC_IP), &ip)) {
        return NULL;
    }

    int length = ip_link_length(ip);

    return g_strdup_printf("%s/%d", ip_format(ip_network(ip, length)).text, length);
}

static void
tell_unless_off(GHashTable *context, const char *name, int pci_id, const char *value)
{
    if (g_ascii_isdigit(*value)) {
        g_hash_table_insert(context, g_strdup_printf("%s_%d", name, pci_id), g_strdup(value));
    }
}

static void
tell_guest(const struct wire *wire, const struct host *host, const GPtrArray *hosts,
           const struct settings *settings, int pci_id, GHashTable *context)
{
    struct ip_address ip;

    if (!ip_parse(wire_value(wire, NIC_IP), &ip)) {
        return;
    }
    g_hash_table_insert(context, g_strdup_printf(NIC_IP "_%d", pci_id),
                        g_strdup(ip_format(ip).text));
    g_hash_table_insert(context, g_strdup_printf("ONEFABRIC_GATEWAY_%d", pci_id),
                        g_strdup(ip_format(ip_peer(ip)).text));
    g_hash_table_insert(context, g_strdup_printf("ONEFABRIC_ROUTES_%d", pci_id),
                        guest_routes(settings, hosts, host, wire));
    tell_unless_off(context, "ONEFABRIC_MTU", pci_id, ethernet_config(settings)->guest_mtu);
    tell_unless_off(context, "ONEFABRIC_TRAFFIC_CLASS", pci_id,
                    ethernet_config(settings)->guest_traffic_class);
    g_hash_table_insert(context, g_strdup_printf("ONEFABRIC_RAIL_%d", pci_id),
                        g_strdup_printf("%d", wire_rail(host->wires, wire)));
    g_hash_table_insert(context, g_strdup_printf("ONEFABRIC_PLANE_%d", pci_id),
                        g_strdup_printf("%d", wire_rail_plane(host->wires, wire)));
    if (ip_is_v6(ip)) {
        g_hash_table_insert(context, g_strdup_printf("ONEFABRIC_PREFIX_%d", pci_id),
                            g_strdup_printf("%d", ip_link_length(ip)));
    }
}

static const char *
guest_address(const struct wire *wire)
{
    return wire_value(wire, NIC_IP);
}

const struct port_role east_west_role = {
    .name = "east-west",
    .plane = &ethernet_plane,
    .network = &east_west_network,
    .vector = "SPX_NIC",
    .attributes = {{NIC_IP, "nic_ip"}, {LEAF_IP, "leaf_ip"}, {LEAF_PORT, "leaf_port"}},
    .has_one_network = true,
    .is_rail = true,
    .has_rail_planes = true,
    .joins_by_selector = true,
    .key_noun = "leaf port",
    .shared_by_hosts = SHARED_BY_HOSTS,
    .parse = parse_east_west,
    .clash = find_clash,
    .repeats = have_same_ip,
    .is_named = is_named,
    .remark = remark_odd_address,
    .short_remark = "the NIC has the odd address of its /31; Spectrum-X gives it the even one",
    .subnet = subnet,
    .tell_guest = tell_guest,
    .guest_address = guest_address,
    .guest_names =
        "(" NIC_IP
        "|ONEFABRIC_PREFIX|ONEFABRIC_GATEWAY|ONEFABRIC_ROUTES|ONEFABRIC_RAIL|ONEFABRIC_PLANE"
        "|ONEFABRIC_MTU|ONEFABRIC_TRAFFIC_CLASS)_\\d+",
};

const struct port_role access_role = {
    .name = "access",
    .plane = &ethernet_plane,
    .network = &north_south_network,
    .vector = "ONEFABRIC_NS_PORT",
    .attributes = {{MODE, NULL}, {LEAF_IP, "leaf_ip"}, {LEAF_PORT, "leaf_port"}},
    .empty_column = "nic_ip",
    .has_one_network = true,
    .reads_unknown = true,
    .key_noun = "leaf port",
    .shared_by_hosts = SHARED_BY_HOSTS,
    .parse = parse_north_south,
    .clash = find_clash,
    .is_named = is_named,
};

const struct port_role trunk_role = {
    .name = "trunk",
    .plane = &ethernet_plane,
    .network = &north_south_network,
    .vector = "ONEFABRIC_NS_PORT",
    .attributes = {{MODE, NULL}, {LEAF_IP, "leaf_ip"}, {LEAF_PORT, "leaf_port"}},
    .empty_column = "nic_ip",
    .is_trunk = true,
    .key_noun = "leaf port",
    .shared_by_hosts = SHARED_BY_HOSTS,
    .parse = parse_north_south,
    .clash = find_clash,
    .is_named = is_named,
};

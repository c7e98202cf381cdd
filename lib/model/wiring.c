#include "model/wiring.h"

#include <arpa/inet.h>

#include "util/each.h"
#include "util/text.h"

const char *const role_names[] = {"east-west", "access", "trunk", "infiniband"};

static char *
address_text(int family, const void *address)
{
    char text[INET6_ADDRSTRLEN];

    return g_strdup(inet_ntop(family, address, text, sizeof text));
}

char *
wiring_canonical_leaf(const char *text)
{
    struct in6_addr address;
    int family = strchr(text, ':') ? AF_INET6 : AF_INET;

    return inet_pton(family, text, &address) == 1 ? address_text(family, &address) : NULL;
}

char *
wiring_canonical_port(const char *text)
{
    /* NVUE reads commas and dashes in a name as a range of ports. */
    return text_matches("(?i)swp[1-9][0-9]{0,2}(s[0-7])?", text) ? g_ascii_strdown(text, -1) : NULL;
}

char *
wiring_port_key(const char *leaf, const char *port)
{
    return g_strconcat(leaf, " ", port, NULL);
}

static char *
read_leaf(struct wire *wire, const char *leaf)
{
    wire->leaf = wiring_canonical_leaf(leaf);
    return wire->leaf ? NULL : g_strdup_printf("SPX_LEAF_IP '%.60s' is not an IP address", leaf);
}

static char *
read_port(struct wire *wire, const char *port)
{
    wire->port = wiring_canonical_port(port);
    return wire->port
               ? NULL
               : g_strdup_printf("SPX_LEAF_PORT '%.60s' is not one port like swp1 or swp1s0", port);
}

static char *
read_nic_ip(struct wire *wire, const char *nic_ip)
{
    size_t length = strlen(nic_ip) - (g_str_has_suffix(nic_ip, "/31") ? strlen("/31") : 0);
    g_autofree char *bare = g_strndup(nic_ip, length);
    struct in_addr address;

    if (inet_pton(AF_INET, bare, &address) != 1) {
        return g_strdup_printf("SPX_NIC_IP '%.60s' is not an IPv4 address of a /31", nic_ip);
    }

    uint32_t first_octet = ntohl(address.s_addr) >> 24;

    if (first_octet == 0 || first_octet == 127 || first_octet >= 224) {
        return g_strdup_printf("SPX_NIC_IP '%s' is not a unicast address", bare);
    }
    wire->nic_ip = address_text(AF_INET, &address);
    address.s_addr ^= htonl(1);

    g_autofree char *gateway = address_text(AF_INET, &address);

    wire->gateway = g_strconcat(gateway, "/31", NULL);
    return NULL;
}

static struct wire *
new_on_leaf(pci_address_t address, enum role role, const char *nic_ip, const char *leaf,
            const char *port)
{
    struct wire *wire = g_new0(struct wire, 1);

    wire->address = address;
    wire->role = role;
    wire->problem = read_leaf(wire, leaf ? leaf : "");
    if (!wire->problem) {
        wire->problem = read_port(wire, port ? port : "");
    }
    if (!wire->problem && role == ROLE_EAST_WEST) {
        wire->problem = read_nic_ip(wire, nic_ip ? nic_ip : "");
    }
    wire->spelt.nic_ip = text_one_line(wire->nic_ip ? wire->nic_ip : nic_ip ? nic_ip : "");
    wire->spelt.leaf = text_one_line(wire->leaf ? wire->leaf : leaf ? leaf : "");
    wire->spelt.port = text_one_line(wire->port ? wire->port : port ? port : "");
    return wire;
}

struct wire *
wire_new(pci_address_t address, const char *nic_ip, const char *leaf, const char *port)
{
    return new_on_leaf(address, ROLE_EAST_WEST, nic_ip, leaf, port);
}

struct wire *
wire_new_north_south(pci_address_t address, const char *mode, const char *leaf, const char *port)
{
    struct wire *wire = new_on_leaf(
        address, text_matches("(?i)trunk", mode) ? ROLE_TRUNK : ROLE_ACCESS, NULL, leaf, port);

    if (!text_matches("(?i)access|trunk", mode)) {
        wire_blame(wire, "the MODE of a north-south port must be access or trunk");
        wire->spelt.mode = text_one_line(mode ? mode : "");
    } else {
        wire->spelt.mode = g_strdup(role_names[wire->role]);
    }
    return wire;
}

struct wire *
wire_new_infiniband(pci_address_t address, const char *guid, const char *peer)
{
    struct wire *wire = g_new(struct wire, 1);

    *wire = (struct wire){
        .address = address, .role = ROLE_INFINIBAND, .peer = peer ? text_one_line(peer) : NULL};
    if (!guid_parse(guid, &wire->guid)) {
        wire->guid = 0;
        wire->problem =
            g_strdup_printf("'%.60s' is not a port GUID like 0x0002c90300a00101", guid ? guid : "");
    }
    wire->spelt.guid = text_one_line(wire->guid ? guid_format(wire->guid).text : guid ? guid : "");
    return wire;
}

char *
wire_key(const struct wire *wire)
{
    return wire->guid   ? g_strdup(wire->spelt.guid)
           : wire->port ? wiring_port_key(wire->leaf, wire->port)
                        : NULL;
}

char *
wire_describe(const struct wire *wire)
{
    if (!wire) {
        return NULL;
    }
    if (wire->role == ROLE_INFINIBAND) {
        return g_strjoin(" ", wire->spelt.guid, wire->peer, NULL);
    }
    return g_strjoin(" ", wire->role == ROLE_EAST_WEST ? wire->spelt.nic_ip : wire->spelt.mode,
                     wire->spelt.leaf, wire->spelt.port, NULL);
}

void
wire_free(void *pointer)
{
    struct wire *wire = pointer;

    g_free(wire->peer);
    g_free(wire->spelt.guid);
    g_free(wire->spelt.mode);
    g_free(wire->leaf);
    g_free(wire->port);
    g_free(wire->nic_ip);
    g_free(wire->gateway);
    g_free(wire->problem);
    g_free(wire->spelt.nic_ip);
    g_free(wire->spelt.leaf);
    g_free(wire->spelt.port);
    g_free(wire);
}

void
wire_blame(struct wire *wire, const char *problem)
{
    if (!wire->problem) {
        wire->problem = g_strdup(problem);
    }
}

void
wiring_add(GPtrArray *wires, struct wire *wire)
{
    FOR_EACH (struct wire, other, wires) {
        bool same_device = other->address == wire->address;
        bool same_port = wire->port && g_strcmp0(other->port, wire->port) == 0 &&
                         g_strcmp0(other->leaf, wire->leaf) == 0;
        bool same_ip = wire->nic_ip && g_strcmp0(other->nic_ip, wire->nic_ip) == 0;
        bool same_guid = wire->guid && wire->guid == other->guid;
        const char *problem = same_device ? "it has two different SPX_NIC rows"
                              : same_guid ? "another device has the same GUID"
                              : same_port ? "another device is wired to the same leaf port"
                              : same_ip   ? "another device has the same SPX_NIC_IP"
                                          : NULL;

        if (same_device && other->role == wire->role &&
            (same_guid || (same_port && (same_ip || wire->role != ROLE_EAST_WEST)))) {
            wire_free(wire);
            return;
        }
        if (problem) {
            wire_blame(other, problem);
            wire_blame(wire, problem);
        }
    }
    g_ptr_array_add(wires, wire);
}

struct wire *
wiring_find(const GPtrArray *wires, pci_address_t address)
{
    FOR_EACH (struct wire, wire, wires) {
        if (wire->address == address) {
            return wire;
        }
    }
    return NULL;
}

bool
wire_has_odd_address(const struct wire *wire)
{
    return wire->nic_ip && (wire->nic_ip[strlen(wire->nic_ip) - 1] - '0') % 2 == 1;
}

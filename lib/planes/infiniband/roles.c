#include "planes/infiniband/roles.h"

#include "model/role_sheet.h"
#include "planes/infiniband/networks.h"
#include "planes/list.h"

struct wire *
wire_new_infiniband(pci_address_t address, const char *guid, const char *peer)
{
    struct wire *wire = wire_new_empty(address, &infiniband_role);
    guid_t parsed = 0;

    if (peer) {
        wire_set(wire, "PEER", peer, true);
    }
    if (!guid_parse(guid, &parsed)) {
        wire_set(wire, "GUID", guid, false);
        wire->problem =
            g_strdup_printf("'%.60s' is not a port GUID like 0x0002c90300a00101", guid ? guid : "");
        return wire;
    }
    wire->key = g_strdup(guid_format(parsed).text);
    wire_set(wire, "GUID", wire->key, true);
    return wire;
}

guid_t
wire_guid(const struct wire *wire)
{
    guid_t guid = 0;

    return guid_parse(wire_value(wire, "GUID"), &guid) ? guid : 0;
}

static struct wire *
parse(pci_address_t address, const struct attributes *row)
{
    g_autofree char *guid = attribute_text(row, "GUID");
    g_autofree char *peer = attribute_text(row, "PEER");

    return wire_new_infiniband(address, guid, peer);
}

static const char *
find_clash(const struct wire *a, const struct wire *b)
{
    return a->key && g_strcmp0(a->key, b->key) == 0 ? "another device has the same GUID" : NULL;
}

static bool
is_named(const struct wire *wire, const char *word)
{
    guid_t guid = 0;

    return guid_parse(word, &guid) && guid == wire_guid(wire);
}

/* A peer is written SWITCH/PORT. */
static char *
leaf_of(const struct wire *wire)
{
    const char *peer = wire_value(wire, "PEER");
    const char *slash = peer ? strrchr(peer, '/') : NULL;

    return slash ? g_strndup(peer, slash - peer) : NULL;
}

static const struct role_sheet sheet = {
    .columns =
        {
            {.noun = "GUID",
             .sure = "(ib|infiniband|hca)?portguid",
             .likely = "(ib|infiniband|hca)?guid"},
            {.noun = "peer",
             .sure = "(ib)?peer(port)?",
             .likely = "ibswitchport",
             .is_optional = true},
        },
};

const struct port_role infiniband_role = {
    .name = "infiniband",
    .plane = &infiniband_plane,
    .network = &infiniband_network,
    .vector = "ONEFABRIC_IB_PORT",
    .attributes = {{"GUID", "guid"}, {"PEER", "peer"}},
    .sheet = &sheet,
    .leaf = leaf_of,
    .is_rail = true,
    .follows_key = true,
    .key_noun = "GUID",
    .shared_by_hosts = "another host has the same GUID",
    .parse = parse,
    .clash = find_clash,
    .is_named = is_named,
};

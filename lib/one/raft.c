#include "one/raft.h"

#define PEER_SECONDS 2

enum raft_state {
    RAFT_SOLO = 0,
    RAFT_LEADER = 3
};

static xmlDoc *
read_status(struct one *one, GError **error)
{
    return one_call_xml(one, error, "RAFT", "one.zone.raftstatus", "");
}

static xmlDoc *
read_zone(struct one *one, GError **error)
{
    g_autoptr(xmlDoc) config =
        one_call_xml(one, error, "OPENNEBULA_CONFIGURATION", "one.system.config", "");

    return config ? one_call_xml(one, error, "ZONE", "one.zone.info", "i",
                                 xml_int(xmlDocGetRootElement(config), "FEDERATION/ZONE_ID", 0))
                  : NULL;
}

GPtrArray *
one_zone_servers(struct one *one, int *own, GError **error)
{
    g_autoptr(xmlDoc) status = read_status(one, error);
    int own_id = xml_int(xmlDocGetRootElement(status), "SERVER_ID", -1);
    g_autoptr(xmlDoc) zone = own_id >= 0 ? read_zone(one, error) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    XML_FOR_EACH (server, xmlDocGetRootElement(zone), "SERVER_POOL/SERVER") {
        g_autofree char *endpoint = xml_text(server, "ENDPOINT");
        char *name = NULL;

        if (endpoint && g_uri_split_network(endpoint, G_URI_FLAGS_NONE, NULL, &name, NULL, NULL)) {
            *own = xml_int(server, "ID", -1) == own_id ? (int)names->len : *own;
            g_ptr_array_add(names, name);
        }
    }
    return status && (zone || own_id < 0) ? g_steal_pointer(&names) : NULL;
}

static bool
shares_term(struct one *one, const xmlNode *server, int term)
{
    g_autofree char *endpoint = xml_text(server, "ENDPOINT");
    g_autoptr(one_t) peer = endpoint ? one_open(PEER_SECONDS, NULL) : NULL;

    if (!peer) {
        return false;
    }
    one_set_endpoint(peer, endpoint);
    one_set_deadline(peer, deadline_within(one_deadline(one), PEER_SECONDS));

    g_autoptr(xmlDoc) status = read_status(peer, NULL);

    return status && xml_int(xmlDocGetRootElement(status), "TERM", -1) == term;
}

/* A leader that was cut off goes on believing that it leads. */
static bool
check_majority(struct one *one, int own_id, int term, GError **error)
{
    g_autoptr(xmlDoc) zone = read_zone(one, error);
    int servers = 0;
    int votes = 1;

    if (!zone) {
        return false;
    }
    XML_FOR_EACH (server, xmlDocGetRootElement(zone), "SERVER_POOL/SERVER") {
        servers++;
    }
    XML_FOR_EACH (server, xmlDocGetRootElement(zone), "SERVER_POOL/SERVER") {
        votes += 2 * votes <= servers && xml_int(server, "ID", -1) != own_id &&
                 shares_term(one, server, term);
    }
    return 2 * votes > servers ||
           fail(
               error, ERROR_NOT_LEADER,
               "this oned calls itself the leader, but most of its zone does not confirm that; see 'onezone show'");
}

bool
one_check_leader(struct one *one, int *term, GError **error)
{
    g_autoptr(xmlDoc) status = read_status(one, error);

    if (!status) {
        return false;
    }

    const xmlNode *root = xmlDocGetRootElement(status);
    int state = xml_int(root, "STATE", -1);

    *term = state == RAFT_SOLO ? TERM_SOLO : xml_int(root, "TERM", 0);
    if (state != RAFT_SOLO && state != RAFT_LEADER) {
        return fail(
            error, ERROR_NOT_LEADER,
            "this oned is not the leader, so what it says may be stale; use the leader that 'onezone show' names");
    }
    return state == RAFT_SOLO || check_majority(one, xml_int(root, "SERVER_ID", -1), *term, error);
}

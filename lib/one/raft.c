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

    if (!config) {
        return NULL;
    }

    int zone_id = xml_int(xmlDocGetRootElement(config), "FEDERATION/ZONE_ID", 0);

    return one_call_xml(one, error, "ZONE", "one.zone.info", "i", zone_id);
}

GPtrArray *
one_zone_servers(struct one *one, int *own, GError **error)
{
    g_autoptr(xmlDoc) status = read_status(one, error);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    if (!status) {
        return NULL;
    }

    int own_id = xml_int(xmlDocGetRootElement(status), "SERVER_ID", -1);

    if (own_id < 0) {
        return g_steal_pointer(&names);
    }

    g_autoptr(xmlDoc) zone = read_zone(one, error);

    if (!zone) {
        return NULL;
    }
    XML_FOR_EACH (server, xmlDocGetRootElement(zone), "SERVER_POOL/SERVER") {
        g_autofree char *endpoint = xml_text(server, "ENDPOINT");
        char *name = NULL;

        if (!endpoint ||
            !g_uri_split_network(endpoint, G_URI_FLAGS_NONE, NULL, &name, NULL, NULL)) {
            continue;
        }
        if (xml_int(server, "ID", -1) == own_id) {
            *own = (int)names->len;
        }
        g_ptr_array_add(names, name);
    }
    return g_steal_pointer(&names);
}

bool
one_is_alone(struct one *one, bool *is_alone, GError **error)
{
    g_autoptr(xmlDoc) status = read_status(one, error);

    *is_alone = xml_int(xmlDocGetRootElement(status), "STATE", -1) == RAFT_SOLO;
    return status != NULL;
}

static bool
shares_term(struct one *one, const xmlNode *server, int term)
{
    g_autofree char *endpoint = xml_text(server, "ENDPOINT");

    if (!endpoint) {
        return false;
    }

    g_autoptr(one_t) peer = one_open(PEER_SECONDS, NULL);

    if (!peer) {
        return false;
    }
    one_set_endpoint(peer, endpoint);

    struct one bounded = one_until(peer, deadline_within(one_deadline(one), PEER_SECONDS));
    g_autoptr(xmlDoc) status = read_status(&bounded, NULL);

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
        if (2 * votes > servers) {
            break;
        }
        if (xml_int(server, "ID", -1) != own_id && shares_term(one, server, term)) {
            votes++;
        }
    }
    if (2 * votes <= servers) {
        return fail(
            error, ERROR_NOT_LEADER,
            "this oned calls itself the leader, but most of its zone does not confirm that; see 'onezone show'");
    }
    return true;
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

    if (state == RAFT_SOLO) {
        *term = TERM_SOLO;
        return true;
    }
    *term = xml_int(root, "TERM", 0);
    if (state != RAFT_LEADER) {
        return fail(
            error, ERROR_NOT_LEADER,
            "this oned is not the leader, so what it says may be stale; use the leader that 'onezone show' names");
    }
    return check_majority(one, xml_int(root, "SERVER_ID", -1), *term, error);
}

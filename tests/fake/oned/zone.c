/* oned about itself: version, configuration and Raft. */
#include "fake/oned/internal.h"

#define SERVER_PREFIX "http://server"

enum {
    SOLO = 0,
    FOLLOWER = 2,
    LEADER = 3
};

int
fake_server_at(const char *endpoint)
{
    if (!g_str_has_prefix(endpoint, SERVER_PREFIX)) {
        return fake_oned.zone.own;
    }

    int server = g_ascii_digit_value(endpoint[strlen(SERVER_PREFIX)]);

    if (server < 0 || server >= fake_oned.zone.servers || fake_oned.zone.cut_off[server]) {
        return -1;
    }
    return server;
}

static bool
version(struct fake_call *call)
{
    g_string_assign(call->result, "7.4.0");
    return true;
}

static bool
config(struct fake_call *call)
{
    fake_template_xml(call->result, "OPENNEBULA_CONFIGURATION", fake_oned.config);
    return true;
}

static bool
raft_status(struct fake_call *call)
{
    bool alone = !fake_oned.zone.servers;
    int state = call->server == fake_oned.zone.leader ? LEADER : FOLLOWER;

    if (!fake_require_admin(call, "ADMIN ZONE")) {
        return false;
    }
    g_string_printf(call->result,
                    "<RAFT><SERVER_ID>%d</SERVER_ID><STATE>%d</STATE><TERM>%d</TERM></RAFT>",
                    alone ? -1 : call->server, alone ? SOLO : state, fake_oned.zone.term);
    return true;
}

static bool
zone_info(struct fake_call *call)
{
    g_string_printf(call->result, "<ZONE><ID>%d</ID><SERVER_POOL>", NUMBER(0));
    for (int server = 0; server < fake_oned.zone.servers; server++) {
        g_string_append_printf(call->result,
                               "<SERVER><ID>%d</ID><ENDPOINT>" SERVER_PREFIX
                               "%d:2633/RPC2</ENDPOINT></SERVER>",
                               server, server);
    }
    g_string_append(call->result, "</SERVER_POOL></ZONE>");
    return true;
}

const struct fake_method fake_zone_methods[] = {
    {"one.system.config", "", 0, config},
    {"one.system.version", "", 0, version},
    {"one.zone.info", "i", 0, zone_info},
    {"one.zone.raftstatus", "", 0, raft_status},
    {0},
};

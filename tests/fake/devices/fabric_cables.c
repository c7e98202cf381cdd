/* The cables and their counters, as ibnetdiscover, perfquery and UFM print them.  Each host's port
 * is on switch1, in the port with the number of its LID.  switch1's port 200 goes to spine1. */
#include "fake/devices/fabric_private.h"
#include "util/each.h"

#define LEAF_LID 1000
#define SPINE_LID 1001
#define LEAF_GUID "0002c90300d00001"
#define SPINE_GUID "0002c90300d00002"
#define UPLINK 200
#define UFM_PERIOD 30

static const struct {
    const char *name;
    const char *in_ufm;
    int maximum;
} kinds[] = {
    {"SymbolErrorCounter", "Infiniband_SymbolErrors", 65535},
    {"LinkErrorRecoveryCounter", "Infiniband_LinkRecovers", 255},
    {"LinkDownedCounter", "Infiniband_LinkDowned", 255},
    {"PortRcvErrors", "Infiniband_RcvErrors", 65535},
    {"PortXmitDiscards", "Infiniband_XmtDiscards", 65535},
    {"PortXmitWait", "Infiniband_XmitWait", G_MAXINT},
};

static int
counter_of(const struct fake_fabric *fabric, int lid, int number, size_t kind)
{
    g_autofree char *path = g_strdup_printf("%d/%d/%s", lid, number, kinds[kind].name);

    return MIN(json_int_at(fabric->counters, path, 0), kinds[kind].maximum);
}

void
fake_fabric_set_counter(struct fake_fabric *fabric, guid_t guid, bool at_switch, const char *name,
                        int value)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fabric->mutex);
    int lid = guid ? fabric_find_port(fabric, guid)->lid : UPLINK;
    g_autofree char *path = at_switch ? g_strdup_printf("%d/%d/%s", LEAF_LID, lid, name)
                                      : g_strdup_printf("%d/1/%s", guid ? lid : SPINE_LID, name);

    json_put(fabric->counters, path, json_integer(value));
}

char *
fabric_cables_discover(const struct fake_fabric *fabric)
{
    GString *text = g_string_new(NULL);

    FOR_EACH (struct fake_hca_port, port, fabric->ports) {
        if (port->up) {
            g_string_append_printf(
                text,
                "CA %5d  1 %s 4x HDR - SW %5d %2d 0x" LEAF_GUID " ( 'node mlx5_0' - 'switch1' )\n"
                "SW %5d %2d 0x" LEAF_GUID " 4x HDR - CA %5d  1 %s ( 'switch1' - 'node mlx5_0' )\n",
                port->lid, guid_format(port->guid).text, LEAF_LID, port->lid, LEAF_LID, port->lid,
                port->lid, guid_format(port->guid).text);
        }
    }
    if (!fabric->faults.uplink_down) {
        g_string_append(text, "SW  1000 200 0x" LEAF_GUID " 4x HDR - SW  1001  1 0x" SPINE_GUID
                              " ( 'switch1' - 'spine1' )\n"
                              "SW  1001  1 0x" SPINE_GUID " 4x HDR - SW  1000 200 0x" LEAF_GUID
                              " ( 'spine1' - 'switch1' )\n");
    }
    return g_string_free(text, FALSE);
}

char *
fabric_cables_perfquery(const struct fake_fabric *fabric, const char *ends)
{
    g_auto(GStrv) lines = g_strsplit(ends, "\n", -1);
    GString *text = g_string_new(NULL);

    for (char **line = lines; *line && **line; line++) {
        char *rest = NULL;
        int lid = (int)g_ascii_strtoll(*line, &rest, 10);
        int number = (int)g_ascii_strtoll(rest, NULL, 10);

        g_string_append_printf(text, "# Port counters: Lid %d port %d (CapMask: 0x1300)\n", lid,
                               number);
        for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
            g_string_append_printf(text, "%s:........%d\n", kinds[i].name,
                                   counter_of(fabric, lid, number, i));
        }
    }
    return g_string_free(text, FALSE);
}

struct fake_end {
    const char *guid;
    const char *system;
    int lid;
    int number;
};

static void
add_end(const struct fake_fabric *fabric, json_t *ports, json_t *counters, struct fake_end end,
        struct fake_end peer, bool up)
{
    g_autofree char *name = g_strdup_printf("%s_%d", end.guid, end.number);
    json_t *statistics = json_object();

    json_array_append_new(
        ports,
        json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:o, s:s, s:s}", "guid", end.guid, "name", name,
                  "system_name", end.system, "description",
                  end.lid >= LEAF_LID ? "Switch IB Port" : "Computer IB Port", "logical_state",
                  up ? "Active" : "Down", "physical_state", up ? "Link Up" : "Polling", "peer",
                  up ? json_sprintf("%s_%d", peer.guid, peer.number) : json_string("N/A"),
                  "peer_guid", up ? peer.guid : "N/A", "peer_node_name", up ? peer.system : "N/A"));
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        json_object_set_new(statistics, kinds[i].in_ufm,
                            json_integer(counter_of(fabric, end.lid, end.number, i)));
    }
    json_object_set_new(counters, name, json_pack("{s:o}", "statistics", statistics));
}

static void
list_ends(const struct fake_fabric *fabric, json_t *ports, json_t *counters)
{
    struct fake_end leaf = {LEAF_GUID, "switch1", LEAF_LID, UPLINK};
    struct fake_end spine = {SPINE_GUID, "spine1", SPINE_LID, 1};

    add_end(fabric, ports, counters, leaf, spine, !fabric->faults.uplink_down);
    add_end(fabric, ports, counters, spine, leaf, !fabric->faults.uplink_down);
    FOR_EACH (struct fake_hca_port, port, fabric->ports) {
        struct guid_text guid = guid_format(port->guid);
        struct fake_end adapter = {guid.text + strlen("0x"), "node", port->lid, 1};

        leaf.number = port->lid;
        add_end(fabric, ports, counters, adapter, leaf, port->up);
        add_end(fabric, ports, counters, leaf, adapter, port->up);
    }
}

json_t *
fabric_cables_ufm_ports(const struct fake_fabric *fabric)
{
    g_autoptr(json_t) counters = json_object();
    json_t *ports = json_array();

    if (!fabric->faults.lists_no_ports) {
        list_ends(fabric, ports, counters);
    }
    return ports;
}

json_t *
fabric_cables_ufm_session(const struct fake_fabric *fabric)
{
    gint64 now = fabric->faults.telemetry_stopped ? 0 : clock_seconds();
    g_autoptr(GDateTime) collected = g_date_time_new_from_unix_utc(now - now % UFM_PERIOD);
    g_autofree char *time = g_date_time_format(collected, "%F %T");
    g_autoptr(json_t) ports = json_array();
    json_t *counters = json_object();

    list_ends(fabric, ports, counters);
    return json_pack("{s:{s:o}}", time, "Ports", counters);
}

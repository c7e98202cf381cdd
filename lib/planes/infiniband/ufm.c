#include "planes/infiniband/ufm.h"

#include "util/text.h"

/* Some releases wrap a list in "data". */
json_t *
ufm_unwrap(const json_t *reply)
{
    json_t *data = json_at(reply, "data");

    return data ? data : (json_t *)reply;
}

static enum membership
membership_of(const json_t *object)
{
    const char *word = json_text_at(object, "membership");

    if (!word) {
        return MEMBER_UNKNOWN;
    }
    return g_ascii_strcasecmp(word, "limited") == 0 ? MEMBER_LIMITED : MEMBER_FULL;
}

static bool
read_partition(struct ib_state *state, const char *key, const json_t *json)
{
    const json_t *guids = json_at(json, "guids");
    int pkey = 0;

    if (!pkey_parse(key, &pkey) || !json_is_array(guids)) {
        return false;
    }

    struct ib_partition *partition =
        ib_state_partition(state, pkey, json_text_at(json, "partition"));

    partition->everyone = pkey == PKEY_DEFAULT ? membership_of(json) : MEMBER_NOT;
    if (json_is_boolean(json_at(json, "ip_over_ib"))) {
        partition->qos.values[QOS_IPOIB] = json_is_true(json_at(json, "ip_over_ib"));
    }
    for (size_t i = 0; i < json_array_size(guids); i++) {
        const json_t *entry = json_array_get(guids, i);
        struct ib_member member = {.full = membership_of(entry) != MEMBER_LIMITED ||
                                           partition->everyone == MEMBER_FULL,
                                   .index0 = json_is_true(json_at(entry, "index0"))};

        if (!guid_parse(json_text_at(entry, "guid"), &member.guid)) {
            return false;
        }
        ib_partition_put(partition, member);
    }
    return true;
}

struct ib_state *
ufm_parse_pkeys(const json_t *reply, GError **error)
{
    g_autoptr(ib_state_t) state = ib_state_new();
    const char *key = NULL;
    json_t *json = NULL;
    bool whole = true;

    json_object_foreach (ufm_unwrap(reply), key, json) {
        whole = whole && read_partition(state, key, json);
    }
    if (!whole || !ib_state_find(state, PKEY_DEFAULT)) {
        error_set(error, ERROR_UNKNOWN,
                  "UFM's list of PKeys is not whole, as after a restart; try again in a minute");
        return NULL;
    }
    return g_steal_pointer(&state);
}

/* The types of UFM's values differ by release. */
static int
read_setting(enum qos_setting setting, const json_t *json)
{
    g_autofree char *dumped = json_is_number(json) ? json_dumps(json, JSON_ENCODE_ANY) : NULL;
    const char *text = dumped ? dumped : json_string_value(json);
    int value = QOS_NONE;

    if (text_matches("[0-9.]+[kK]?", text) && !qos_parse(setting, text, &value, NULL)) {
        return QOS_OTHER;
    }
    return value;
}

void
ufm_parse_qos(const json_t *reply, struct ib_state *state)
{
    const char *key = NULL;
    json_t *json = NULL;
    int pkey = 0;

    json_object_foreach (ufm_unwrap(reply), key, json) {
        if (!pkey_parse(key, &pkey)) {
            continue;
        }

        struct ib_partition *partition = ib_state_find(state, pkey);

        if (partition && !partition->options && json_is_object(json_at(json, "qos_conf"))) {
            int *values = partition->qos.values;

            values[QOS_MTU] = read_setting(QOS_MTU, json_at(json, "qos_conf/mtu_limit"));
            values[QOS_RATE] = read_setting(QOS_RATE, json_at(json, "qos_conf/rate_limit"));
            values[QOS_SERVICE_LEVEL] =
                read_setting(QOS_SERVICE_LEVEL, json_at(json, "qos_conf/service_level"));
            partition->options = json_to_line(json_at(json, "qos_conf"));
        }
    }
}

bool
ufm_port_is_on_switch(const json_t *port)
{
    return g_strcmp0(json_text_at(port, "description"), "Switch IB Port") == 0;
}

bool
ufm_port_is_active(const json_t *port)
{
    return text_matches("(?i)active", json_text_at(port, "logical_state"));
}

bool
ufm_port_is_down(const json_t *port)
{
    return text_matches("(?i)down|init(ialize)?|armed", json_text_at(port, "logical_state")) ||
           text_matches("(?i)polling|disabled|sleep", json_text_at(port, "physical_state"));
}

GHashTable *
ufm_parse_ports(const json_t *reply)
{
    GHashTable *inventory = ib_inventory_new();
    size_t index = 0;
    json_t *port = NULL;
    guid_t guid = 0;

    json_array_foreach (ufm_unwrap(reply), index, port) {
        const char *peer = json_text_at(port, "peer_node_name");

        if (guid_parse(json_text_at(port, "guid"), &guid) && !ufm_port_is_on_switch(port)) {
            struct ib_port *entry = ib_inventory_put(inventory, guid, ufm_port_is_active(port),
                                                     g_strcmp0(peer, "N/A") == 0 ? NULL : peer,
                                                     json_text_at(port, "peer_port_dname"));

            entry->down = ufm_port_is_down(port);
            entry->lid = CLAMP(json_int_at(port, "lid", 0), 0, LID_MAX);
        }
    }
    return inventory;
}

const char *
ufm_judge_keys(const json_t *reply)
{
    if (text_matches("(0x)?0+", json_text_at(reply, "m_key")) ||
        !json_is_true(json_at(reply, "m_key_per_port"))) {
        return "ports have no M_Key of their own, so a tenant with a whole HCA can send management packets; set m_key_per_port and global_m_key_seed in gv.cfg";
    }
    if (text_matches("(0x)?0*1", json_text_at(reply, "sm_key")) ||
        text_matches("(0x)?0*1", json_text_at(reply, "sa_key"))) {
        return "sm_key or sa_key is the default; set sm_key in opensm.conf and randomize_sa_key in gv.cfg";
    }
    return NULL;
}

/* The back end for NVIDIA UFM. */
#include "planes/infiniband/ufm.h"

#include "planes/infiniband/link.h"
#include "planes/infiniband/ufm_client.h"
#include "util/each.h"
#include "util/text.h"

#define GUIDS_PER_REQUEST 100

static enum membership
membership_of(const json_t *object)
{
    const char *word = json_text_at(object, "membership");

    return !word                                      ? MEMBER_UNKNOWN
           : g_ascii_strcasecmp(word, "limited") == 0 ? MEMBER_LIMITED
                                                      : MEMBER_FULL;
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

    json_object_foreach (json_at(reply, "data") ? json_at(reply, "data") : (json_t *)reply, key,
                         json) {
        whole = whole && read_partition(state, key, json);
    }
    if (!whole || !ib_state_find(state, PKEY_DEFAULT)) {
        error_set(error, ERROR_UNKNOWN,
                  "UFM's list of PKeys is not whole, as after a restart; try again in a minute");
        return NULL;
    }
    return g_steal_pointer(&state);
}

void
ufm_parse_qos(const json_t *reply, struct ib_state *state)
{
    const char *key = NULL;
    json_t *json = NULL;
    int pkey = 0;

    json_object_foreach (json_at(reply, "data") ? json_at(reply, "data") : (json_t *)reply, key,
                         json) {
        struct ib_partition *partition = pkey_parse(key, &pkey) ? ib_state_find(state, pkey) : NULL;

        if (partition && !partition->options && json_is_object(json_at(json, "qos_conf"))) {
            partition->mtu = json_int_at(json, "qos_conf/mtu_limit", 0);
            partition->options = json_to_line(json_at(json, "qos_conf"));
        }
    }
}

GHashTable *
ufm_parse_ports(const json_t *reply)
{
    GHashTable *inventory = ib_inventory_new();
    size_t index = 0;
    json_t *port = NULL;
    guid_t guid = 0;

    json_array_foreach (json_is_array(reply) ? reply : json_at(reply, "data"), index, port) {
        const char *peer = json_text_at(port, "peer_node_name");
        const char *state = json_text_at(port, "logical_state");

        if (guid_parse(json_text_at(port, "guid"), &guid) &&
            g_strcmp0(json_text_at(port, "description"), "Switch IB Port") != 0) {
            struct ib_port *entry = ib_inventory_put(
                inventory, guid, text_matches("(?i)active", state),
                g_strcmp0(peer, "N/A") == 0 ? NULL : peer, json_text_at(port, "peer_port_dname"));

            entry->down =
                text_matches("(?i)down|init(ialize)?|armed", state) ||
                text_matches("(?i)polling|disabled|sleep", json_text_at(port, "physical_state"));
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
    return text_matches("(0x)?0*1", json_text_at(reply, "sm_key")) ||
                   text_matches("(0x)?0*1", json_text_at(reply, "sa_key"))
               ? "sm_key or sa_key is the default; set sm_key in opensm.conf and randomize_sa_key in gv.cfg"
               : NULL;
}

static struct ib_state *
ufm_read(struct ib_link *link, const GPtrArray *tenants, GError **error)
{
    g_autoptr(json_t) members = ufm_get(link->ufm, "/resources/pkeys?guids_data=true", error);
    g_autoptr(ib_state_t) state = members ? ufm_parse_pkeys(members, error) : NULL;
    bool mtu_matters = false;

    FOR_EACH (struct tenant, tenant, tenants) {
        mtu_matters |= tenant->mtu != 0;
    }
    if (state && link->fabric->assume_limited_default &&
        ib_default_membership(state) == MEMBER_UNKNOWN) {
        ib_state_find(state, PKEY_DEFAULT)->everyone = MEMBER_LIMITED;
    }
    /* With both flags at once, the list is wrong. */
    if (state && mtu_matters) {
        g_autoptr(json_t) qos = ufm_get(link->ufm, "/resources/pkeys?qos_conf=true", error);

        if (!qos) {
            return NULL;
        }
        ufm_parse_qos(qos, state);
    }
    return g_steal_pointer(&state);
}

/* Takes 'guids'. */
static bool
send_members(struct ufm *ufm, const struct tenant *tenant, bool add, json_t *guids, GError **error)
{
    g_autoptr(json_t) owned = guids;
    g_autofree char *pkey = g_strdup_printf("0x%04x", tenant->pkey);
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GError) cause = NULL;

    if (add) {
        return ufm_send(ufm, "POST", "/resources/pkeys",
                        json_pack("{s:s, s:O, s:b, s:b, s:s}", "pkey", pkey, "guids", guids,
                                  "index0", !tenant->not_index0, "ip_over_ib", true, "membership",
                                  tenant->limited ? "limited" : "full"),
                        error);
    }
    g_string_printf(path, "/resources/pkeys/%s/guids/", pkey);
    for (size_t i = 0; i < json_array_size(guids); i++) {
        g_string_append_printf(path, "%s%s", i ? "," : "",
                               json_string_value(json_array_get(guids, i)));
    }
    if (!ufm_send(ufm, "DELETE", path->str, NULL, &cause) && !error_is(cause, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return true;
}

/* The first member makes the PKey, so its MTU is set on the next round, from what was read back. */
static bool
set_mtu(struct ufm *ufm, const struct tenant *tenant, const struct ib_partition *partition,
        GError **error)
{
    if (!tenant->mtu || !partition || !partition->options || partition->mtu == tenant->mtu) {
        return true;
    }

    json_t *body = json_from_text(partition->options, NULL);

    json_object_update_new(body,
                           json_pack("{s:o, s:i}", "pkey", json_sprintf("0x%04x", tenant->pkey),
                                     "mtu_limit", tenant->mtu));
    return ufm_send(ufm, "PUT", "/resources/pkeys/qos_conf", body, error);
}

/* Never PUT on the members: it would erase what another writer has added since our read. */
static bool
write_tenant(struct ufm *ufm, const struct ib_state *state, const struct tenant *tenant,
             const GArray *changes, bool add, GError **error)
{
    json_t *guids = json_array();
    bool first = true;
    bool ok = true;

    FOR_EACH_VALUE (struct ib_change, change, changes) {
        if (ok && change->tenant == tenant && change->add == add) {
            ok = !add || !first || set_mtu(ufm, tenant, ib_state_find(state, tenant->pkey), error);
            json_array_append_new(guids,
                                  json_string(guid_format(change->guid).text + strlen("0x")));
            first = false;
        }
        if (ok && json_array_size(guids) == GUIDS_PER_REQUEST) {
            ok = send_members(ufm, tenant, add, guids, error);
            guids = json_array();
        }
    }
    if (ok && json_array_size(guids)) {
        ok = send_members(ufm, tenant, add, g_steal_pointer(&guids), error);
    }
    json_decref(guids);
    return ok;
}

/* That UFM refuses one tenant's change does not hold up another's. */
static bool
ufm_write(struct ib_link *link, struct ib_state *state, const GPtrArray *tenants,
          const GArray *changes, GError **error)
{
    g_autoptr(GError) refusal = NULL;

    for (int add = 0; add < 2 && !refusal; add++) {
        FOR_EACH (struct tenant, tenant, tenants) {
            g_autoptr(GError) cause = NULL;

            if (write_tenant(link->ufm, state, tenant, changes, add, &cause)) {
                continue;
            }
            if (!error_is(cause, ERROR_FAILED)) {
                g_propagate_error(error, g_steal_pointer(&cause));
                return false;
            }
            if (!refusal) {
                refusal = g_steal_pointer(&cause);
            }
        }
    }
    if (refusal) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    return true;
}

static GHashTable *
ufm_inventory(struct ib_link *link, GError **error)
{
    g_autoptr(json_t) reply = ufm_get(link->ufm, "/resources/ports?sys_type=Computer", error);

    return reply ? ufm_parse_ports(reply) : NULL;
}

const struct ib_backend ib_ufm = {ufm_read, ufm_write, NULL, ufm_inventory};

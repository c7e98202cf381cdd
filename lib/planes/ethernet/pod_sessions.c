/* The BGP sessions of the default VRF: the underlay's, and those that carry EVPN. */
#include "planes/ethernet/pod_judges.h"
#include "util/each.h"

#define EVPN "address-family/l2vpn-evpn"
#define SET_BGP "nv set vrf default router bgp"
#define SET_NEIGHBOR SET_BGP " neighbor " EACH_PORT
#define WHAT "BGP neighbours"

/* One end of a session. */
struct bgp_end {
    struct checked_switch *device; /* NULL if it is not known. */
    const char *name;              /* Of the neighbour, as that switch has it; may be NULL. */
};

struct bgp_session {
    struct bgp_end near;
    struct bgp_end far;
    struct cable_plug *plug; /* The port of an unnumbered session, or NULL. */
};

enum bgp_answer {
    BGP_NO,
    BGP_YES,
    BGP_UNTOLD,
};

static json_t *
config_of(struct bgp_end end)
{
    if (!end.device || !end.name) {
        return NULL;
    }
    return json_object_get(switch_reading_neighbors(&end.device->reading), end.name);
}

static json_t *
inherited(struct bgp_end end, const char *path)
{
    return switch_reading_neighbor_value(&end.device->reading, end.name, path);
}

static bool
is_on(const json_t *value)
{
    const char *text = json_string_value(value);

    return json_is_true(value) || g_strcmp0(text, "on") == 0 || g_strcmp0(text, "enabled") == 0;
}

static bool
offers_evpn(struct bgp_end end)
{
    g_autofree char *path =
        g_strconcat(EVPN "/", end.device->reading.tree->schema->switch_key, NULL);

    return is_on(inherited(end, path));
}

static json_t *
live_of(struct bgp_end end)
{
    return json_object_get(end.device->reading.sessions.data, end.name);
}

/* Before 5.15 it is "state", which has since come to say whether the neighbour is turned on. */
static const char *
state_of(const json_t *live)
{
    const char *state = json_text_at(live, "session-state");

    if (state) {
        return state;
    }
    state = json_text_at(live, "state");
    return state && !g_str_has_suffix(state, "abled") ? state : NULL;
}

static enum bgp_answer
is_established(struct bgp_end end)
{
    const char *state = state_of(live_of(end));

    if (!end.device->reading.sessions.data || (live_of(end) && !state)) {
        return BGP_UNTOLD;
    }
    return state && g_ascii_strcasecmp(state, "established") == 0 ? BGP_YES : BGP_NO;
}

/* Both ends must have offered the family. */
static enum bgp_answer
carries_evpn(struct bgp_end end)
{
    const json_t *family = json_at(live_of(end), EVPN);
    const json_t *received = json_at(family, "capabilities/rx-mpbgp");

    if (is_established(end) != BGP_YES) {
        return is_established(end);
    }
    if (received || json_at(family, "capabilities/tx-mpbgp")) {
        return is_on(received) ? BGP_YES : BGP_NO;
    }
    if (json_int_at(family, "rx-prefix", 0) > 0) {
        return BGP_YES;
    }
    return !family && json_object_size(json_at(live_of(end), "address-family")) ? BGP_NO
                                                                                : BGP_UNTOLD;
}

/* For each address of a loopback, its switch. */
static GHashTable *
index_loopbacks(const struct pod_scene *scene)
{
    GHashTable *owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *prefix = NULL;
    json_t *value = NULL;

    FOR_EACH (struct checked_switch, device, scene->switches) {
        const struct tree *tree = device->reading.tree;

        if (device->planned) {
            g_hash_table_insert(owners, g_strdup(ip_format(device->planned->loopback).text),
                                device);
        } else if (tree) {
            g_autoptr(json_t) addresses = tree_addresses(tree, tree_interface(tree, "lo"));

            json_object_foreach (addresses, prefix, value) {
                g_hash_table_insert(owners, g_strndup(prefix, strcspn(prefix, "/")), device);
            }
        }
    }
    return owners;
}

static struct bgp_session
find_session(GHashTable *loopbacks, struct checked_switch *device, const char *neighbor)
{
    struct bgp_session session = {.near = {device, neighbor},
                                  .plug = checked_plug(device, neighbor)};
    const char *name = NULL;
    json_t *value = NULL;

    if (session.plug) {
        const struct cable_plug *far =
            session.plug->peer ? session.plug->peer : session.plug->heard;

        if (far) {
            session.far = (struct bgp_end){far->device, far->port};
        }
        return session;
    }
    session.far.device = g_hash_table_lookup(loopbacks, neighbor);
    if (!session.far.device) {
        return session;
    }
    json_object_foreach (switch_reading_neighbors(&session.far.device->reading), name, value) {
        if (g_hash_table_lookup(loopbacks, name) == device) {
            session.far.name = name;
        }
    }
    /* The plan knows the name of a neighbour that is missing. */
    json_object_foreach (session.far.device->faulty_neighbors, name, value) {
        if (g_hash_table_lookup(loopbacks, name) == device) {
            session.far.name = name;
        }
    }
    return session;
}

static GArray *
list_sessions(const struct pod_scene *scene)
{
    g_autoptr(GHashTable) loopbacks = index_loopbacks(scene);
    GArray *sessions = g_array_new(FALSE, FALSE, sizeof(struct bgp_session));
    const char *name = NULL;
    json_t *value = NULL;

    FOR_EACH (struct checked_switch, device, scene->switches) {
        json_object_foreach (switch_reading_neighbors(&device->reading), name, value) {
            struct bgp_session session = find_session(loopbacks, device, name);

            g_array_append_val(sessions, session);
        }
    }
    return sessions;
}

static bool
is_end_at_fault(struct bgp_end end)
{
    return end.device && (end.device->has_routing_fault ||
                          (end.name && json_object_get(end.device->faulty_neighbors, end.name)));
}

static bool
is_at_fault(const struct bgp_session *session)
{
    const struct cable_plug *plug = session->plug;

    return is_end_at_fault(session->near) || is_end_at_fault(session->far) ||
           (plug && (plug->is_at_fault || (plug->heard && plug->heard->is_at_fault)));
}

static struct pod_finding *
blame(struct pod_report *report, struct bgp_end end, const char *check, const char *detail)
{
    json_object_set_new(end.device->faulty_neighbors, end.name, json_true());
    return pod_report_add(report, end.device, check, end.name, "%s", detail);
}

static void
add_evpn_command(struct pod_finding *finding, struct bgp_end end)
{
    const struct schema *schema = end.device->reading.tree->schema;

    /* A new family resets the session. */
    finding->disturbs = true;
    pod_finding_command(finding, end.name, SET_NEIGHBOR " address-family l2vpn-evpn %s %s",
                        schema->switch_key, schema->switch_on);
}

static bool
is_planned_for_evpn(const struct bgp_session *session)
{
    const struct pod_switch *planned = session->near.device->planned;

    return planned && !session->plug && session->far.device &&
           g_ptr_array_find(planned->evpn_peers, session->far.device->planned, NULL);
}

/* The causes that one end's configuration shows. */
static void
judge_configuration(struct pod_report *report, const struct bgp_session *session)
{
    struct bgp_end end = session->near;
    const struct schema *schema = end.device->reading.tree->schema;
    const json_t *turned_on = json_at(config_of(end), schema->switch_key);
    json_int_t remote_as = json_integer_value(inherited(end, "remote-as"));
    json_int_t far_as = session->far.device ? switch_reading_asn(&session->far.device->reading) : 0;
    bool needs_evpn =
        is_planned_for_evpn(session) || (config_of(session->far) && offers_evpn(session->far));

    if (is_at_fault(session)) {
        return;
    }
    if (is_on(inherited(end, "shutdown"))) {
        pod_finding_command(blame(report, end, "bgp", "the BGP neighbour is shut down"), end.name,
                            SET_NEIGHBOR " shutdown %s",
                            g_str_equal(schema->switch_on, "on") ? "off" : "disabled");
    } else if (turned_on && !is_on(turned_on)) {
        pod_finding_command(blame(report, end, "bgp", "the BGP neighbour is turned off"), end.name,
                            SET_NEIGHBOR " %s %s", schema->switch_key, schema->switch_on);
    } else if (remote_as && far_as && remote_as != far_as && is_established(end) == BGP_NO) {
        pod_finding_command(blame(report, end, "bgp", "remote-as is not the neighbour's AS"),
                            end.name, SET_NEIGHBOR " remote-as %" JSON_INTEGER_FORMAT, far_as);
    } else if (needs_evpn && !offers_evpn(end)) {
        add_evpn_command(
            blame(report, end, "evpn", "EVPN is not negotiated, since this end does not offer it"),
            end);
    }
}

static void
report_down(struct pod_report *report, struct bgp_end end)
{
    const char *check = offers_evpn(end) ? "evpn" : "bgp";
    const char *reason = json_text_at(live_of(end), "last-reset-reason");

    if (!live_of(end)) {
        pod_finding_deed(
            blame(report, end, check, "the BGP neighbour is configured, but FRR does not have it"),
            "Look at 'sudo systemctl status frr' there.");
        return;
    }

    g_autofree char *detail =
        g_strdup_printf("the BGP session is not established%s%.80s",
                        reason ? "; its last reset was for: " : "", reason ? reason : "");

    pod_finding_deed(blame(report, end, check, detail),
                     "Compare 'nv show vrf default router bgp neighbor' at both ends.");
}

/* Whether findings explain why an underlay session of 'device' is down, and no other leads to
 * 'far'.  Then their loopbacks may not reach each other. */
static bool
lacks_path(const GArray *sessions, const struct checked_switch *device,
           const struct checked_switch *far)
{
    bool has_fault = false;

    FOR_EACH_VALUE (struct bgp_session, session, sessions) {
        if (session->near.device != device || !session->plug) {
            continue;
        }
        if (is_at_fault(session)) {
            has_fault = true;
        } else if (far && session->far.device == far) {
            return false;
        }
    }
    return has_fault;
}

static bool
is_explained(const GArray *sessions, const struct bgp_session *session)
{
    if (is_at_fault(session)) {
        return true;
    }
    return !session->plug && (lacks_path(sessions, session->near.device, session->far.device) ||
                              (session->far.device &&
                               lacks_path(sessions, session->far.device, session->near.device)));
}

static void
report_untold(struct pod_report *report, struct bgp_end end)
{
    pod_report_skip(report, WHAT, "the switch does not tell");
    if (end.device->reading.sessions.data) {
        pod_report_add(report, end.device, "bgp", end.name,
                       "its release does not show the session's state in a form that we know")
            ->result = "unknown";
    }
}

static void
judge_state(struct pod_report *report, const GArray *sessions, const struct bgp_session *session)
{
    struct bgp_end end = session->near;
    enum bgp_answer works = offers_evpn(end) ? carries_evpn(end) : is_established(end);

    if (works == BGP_UNTOLD) {
        report_untold(report, end);
        return;
    }
    if (works == BGP_NO && is_explained(sessions, session)) {
        pod_report_skip(report, WHAT, BEHIND_A_FAULT);
        return;
    }
    pod_report_cover(report, WHAT);
    if (works == BGP_YES) {
        end.device->is_cut_off &= !offers_evpn(end);
    } else if (is_established(end) == BGP_NO) {
        /* A session that has just been reset comes up by itself. */
        end.device->misses_routes = true;
        report_down(report, end);
    } else {
        struct pod_finding *finding = blame(
            report, end, "evpn", "the BGP session is established, but EVPN is not negotiated");

        finding->disturbs = true;
        pod_finding_deed(
            finding,
            "Turn on 'address-family l2vpn-evpn' for this switch at the session's other end.");
    }
}

/* A leaf whose EVPN sessions are down has findings on those. */
static void
judge_leaf(const struct pod_scene *scene, struct pod_report *report, struct checked_switch *leaf)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (switch_reading_neighbors(&leaf->reading), name, value) {
        if (offers_evpn((struct bgp_end){leaf, name})) {
            return;
        }
    }
    if (!pod_scene_has_other_leaf(scene, leaf)) {
        return;
    }

    struct pod_finding *finding = pod_report_add(
        report, leaf, "evpn", NULL,
        "it has no BGP neighbour for EVPN, so its tenants cannot reach another leaf");

    json_object_foreach (switch_reading_neighbors(&leaf->reading), name, value) {
        add_evpn_command(finding, (struct bgp_end){leaf, name});
    }
    if (!json_object_size(finding->commands)) {
        pod_finding_deed(finding,
                         "Connect it to the spines; 'onefabric pod plan' writes the settings.");
        pod_finding_deed(finding, RAIL_ONLY_ADVICE ".");
    }
}

void
pod_judge_port_sessions(struct pod_scene *scene, struct pod_report *report)
{
    g_autoptr(GArray) sessions = list_sessions(scene);

    FOR_EACH_VALUE (struct bgp_session, session, sessions) {
        judge_configuration(report, session);
    }
    FOR_EACH_VALUE (struct bgp_session, session, sessions) {
        if (session->plug) {
            judge_state(report, sessions, session);
        }
    }
}

void
pod_judge_other_sessions(struct pod_scene *scene, struct pod_report *report)
{
    g_autoptr(GArray) sessions = list_sessions(scene);

    FOR_EACH_VALUE (struct bgp_session, session, sessions) {
        if (!session->plug) {
            judge_state(report, sessions, session);
        }
    }
    FOR_EACH (struct checked_switch, leaf, scene->switches) {
        /* A plan has such neighbours, so their lack is among the findings on settings. */
        if (leaf->reading.tree && !leaf->planned && !leaf->has_routing_fault &&
            !json_object_size(leaf->faulty_neighbors)) {
            judge_leaf(scene, report, leaf);
        }
    }
}

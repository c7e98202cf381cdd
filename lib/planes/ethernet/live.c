#include "planes/ethernet/live.h"

#include "planes/ethernet/bridge.h"
#include "util/each.h"

/* NVUE gives a state as a text, or as an object with one key.  NULL if it gives neither. */
static const char *
state_at(const json_t *live, const char *path)
{
    json_t *value = json_at(live, path);

    if (json_is_object(value)) {
        return json_object_iter_key(json_object_iter(value));
    }
    return json_string_value(value);
}

/* NULL for a port in the default VRF, but on an older release for every port. */
static const char *
named_master(const json_t *live)
{
    static const char *const paths[] = {"parent", "vrf", "ip/vrf"};

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        const char *name = state_at(live, paths[i]);

        if (name && *name && !g_str_equal(name, "default")) {
            return name;
        }
    }
    return NULL;
}

const char *
live_master(const json_t *live)
{
    const char *name = named_master(live);

    return name ? name : "default";
}

const char *
live_link(const json_t *live)
{
    const char *status = state_at(live, "link/oper-status");

    return status ? status : state_at(live, "link/state");
}

const char *
live_admin_status(const json_t *live)
{
    return state_at(live, "link/admin-status");
}

bool
live_is_protodown(const json_t *live)
{
    return g_strcmp0(state_at(live, "link/protodown"), "enabled") == 0;
}

/* Flap protection is on by default, and neither an apply nor a new cable ends it. */
char *
live_explain_protodown(const json_t *live, const char *port)
{
    const char *reasons = json_text_at(live, LIVE_PROTODOWN_REASONS);
    bool is_flap = reasons && strstr(reasons, "linkflap");

    if (reasons && *reasons && !is_flap) {
        return g_strdup_printf(
            "the leaf holds the port down for '%.40s'; see 'nv show interface %s link protodown-reason' there",
            reasons, port);
    }
    return g_strdup_printf(
        "%s; run 'nv action clear interface %s link flap-protection violation' on the leaf",
        is_flap ? "flap protection holds the port down"
                : "the port is held down, probably by flap protection",
        port);
}

static bool
lacks_vlans(const json_t *live)
{
    const json_t *domain = json_at(live, VLAN_BRIDGE);

    return g_str_equal(live_master(live), "br_default") && !bridge_vlan_at(domain, "access") &&
           !json_object_size(json_at(domain, "vlan"));
}

/* NVUE does not say here why it holds a port down. */
bool
live_says_enough(const json_t *live)
{
    return named_master(live) && live_admin_status(live) && !lacks_vlans(live) &&
           g_strcmp0(state_at(live, "link/protodown"), "disabled") == 0;
}

static void
add_vlans(json_t *live, const struct kernel_link *link)
{
    json_t *vlans = json_object();

    FOR_EACH_VALUE (struct vlan_range, range, link->vlans) {
        g_autofree char *key = g_strdup_printf("%d-%d", range->first, range->last);

        json_object_set_new(vlans, key, json_object());
    }
    json_put(live, VLAN_BRIDGE, json_pack("{s:o}", "vlan", vlans));
}

void
live_complete(json_t *live, const struct kernel_link *link)
{
    if (!named_master(live)) {
        json_put(live, "parent", json_text(link->master ? link->master->name : "default"));
    }
    if (lacks_vlans(live)) {
        add_vlans(live, link);
    }
    if (!live_admin_status(live)) {
        json_put(live, "link/admin-status", json_string(link->up ? "up" : "down"));
    }
    if (link->protodown_reasons) {
        json_put(live, "link/protodown", json_string("enabled"));
        json_put(live, LIVE_PROTODOWN_REASONS, json_text(link->protodown_reasons));
    }
}

void
live_note_doubt(json_t *live, const char *cause)
{
    if (!named_master(live)) {
        json_put(live, LIVE_DOUBT, json_text(cause));
    }
}

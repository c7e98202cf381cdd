#include "fake/devices/pod.h"

#include "fake/devices/leaf_private.h"
#include "model/ip_link.h"
#include "pod/wanted.h"
#include "util/each.h"

#define BGP "vrf/default/router/bgp"

struct fake_switch {
    struct fake_pod *pod;
    struct fake_leaf *leaf;
    const char *name; /* In the plan, and on the labels of its cables. */
};

struct fake_pod {
    GPtrArray *switches; /* struct fake_switch */
    json_t *cables;      /* For each end, the other. */
};

/* A switch's port or BGP neighbour.  'device' is NULL for a host, or for nothing. */
struct fake_end {
    const struct fake_switch *device;
    const char *name;
};

static struct fake_switch *
find_switch(const struct fake_pod *pod, const char *name, size_t length)
{
    FOR_EACH (struct fake_switch, device, pod->switches) {
        if (strlen(device->name) == length && strncmp(device->name, name, length) == 0) {
            return device;
        }
    }
    return NULL;
}

static json_t *
running(const struct fake_switch *device, const char *path)
{
    return json_at(device->leaf->running, path);
}

static const char *
first_key(json_t *object)
{
    return json_object_iter_key(json_object_iter(object));
}

static bool
is_yes(const json_t *value)
{
    const char *text = json_string_value(value);

    return g_strcmp0(text, "on") == 0 || g_strcmp0(text, "enabled") == 0;
}

static bool
is_on(const json_t *feature)
{
    return is_yes(json_at(feature, "state")) || is_yes(json_at(feature, "enable"));
}

/* ---- Links. */

static const char *
far_label(struct fake_end end)
{
    g_autofree char *label = g_strconcat(end.device->name, " ", end.name, NULL);

    return json_string_value(json_object_get(end.device->pod->cables, label));
}

static struct fake_end
far_port(struct fake_end end)
{
    const char *label = far_label(end);

    if (!label) {
        return (struct fake_end){0};
    }
    return (struct fake_end){find_switch(end.device->pod, label, strcspn(label, " ")),
                             strchr(label, ' ') + 1};
}

static json_t *
port_config(struct fake_end end)
{
    return json_object_get(running(end.device, "interface"), end.name);
}

/* "2x", or NULL if the port's cage is whole. */
static const char *
breakout_of(struct fake_end end)
{
    g_autofree char *cage = g_strndup(end.name, strlen("swp") + strcspn(end.name + 3, "s"));

    return first_key(json_at(port_config((struct fake_end){end.device, cage}), "link/breakout"));
}

static bool
exists(struct fake_end end)
{
    return (strchr(end.name + 3, 's') != NULL) == (breakout_of(end) != NULL);
}

static bool
sends_light(struct fake_end end)
{
    return exists(end) && !json_at(port_config(end), "link/state/down") &&
           !json_at(json_object_get(end.device->leaf->ports, end.name), "protodown");
}

static bool
has_link(struct fake_end end)
{
    struct fake_end far = far_port(end);

    if (!far.name || !sends_light(end)) {
        return false;
    }
    return !far.device || (sends_light(far) && g_strcmp0(breakout_of(end), breakout_of(far)) == 0);
}

static void
amend_port(struct fake_end end, json_t *data)
{
    const char *status = has_link(end) ? "up" : "down";

    json_put(data, "link/mtu", json_integer(json_int_at(port_config(end), "link/mtu", 9216)));
    json_put(data, "link/state", json_pack("{s:{}}", status));
    if (json_at(data, "link/oper-status")) {
        json_put(data, "link/oper-status", json_string(status));
    }
    json_put(data, "lldp", json_object());
    if (!has_link(end)) {
        return;
    }

    struct fake_end far = far_port(end);
    g_autofree char *host = g_strndup(far_label(end), strcspn(far_label(end), " "));
    const char *name =
        far.device ? json_string_value(running(far.device, "system/hostname")) : host;

    if (g_strcmp0(name, "-") != 0) {
        name = name ? name : "cumulus";
        json_put(data, "lldp/neighbor",
                 json_pack("{s:{s:{s:s}, s:{s:s, s:s, s:s}}}", name, "chassis", "system-name", name,
                           "port", "name", far.name, "type", "ifname", "description", ""));
    }
    if (far.device) {
        json_put(json_object_get(json_at(data, "lldp/neighbor"), name), "port/mtu",
                 json_integer(json_int_at(port_config(far), "link/mtu", 9216)));
    }
}

/* ---- BGP. */

static json_t *
neighbor_value(struct fake_end end, const char *path)
{
    json_t *neighbor = json_object_get(running(end.device, BGP "/neighbor"), end.name);
    const char *group = json_text_at(neighbor, "peer-group");

    if (json_at(neighbor, path) || !group) {
        return json_at(neighbor, path);
    }
    return json_at(json_object_get(running(end.device, BGP "/peer-group"), group), path);
}

static bool
offers_evpn(struct fake_end end)
{
    return is_on(neighbor_value(end, "address-family/l2vpn-evpn"));
}

static json_int_t
asn_of(const struct fake_switch *device)
{
    return json_integer_value(running(device, "router/bgp/autonomous-system"));
}

static bool
accepts(struct fake_end end, const struct fake_switch *far)
{
    const json_t *remote_as = neighbor_value(end, "remote-as");

    if (!is_on(running(end.device, "router/bgp")) || is_yes(neighbor_value(end, "shutdown"))) {
        return false;
    }
    if (json_is_integer(remote_as)) {
        return json_integer_value(remote_as) == asn_of(far);
    }
    return remote_as && asn_of(end.device) != asn_of(far);
}

static bool
has_loopback(const struct fake_switch *device, const char *address)
{
    g_autofree char *prefix = g_strconcat(address, "/32", NULL);
    const char *path =
        device->leaf->new_schema ? "interface/lo/ipv4/address" : "interface/lo/ip/address";

    return json_object_get(running(device, path), prefix) != NULL;
}

static bool
is_in_underlay(struct fake_end end)
{
    return g_str_equal(leaf_config_vrf(end.device->leaf, port_config(end)), "default");
}

/* The other end of an unnumbered session that is established, or nothing. */
static struct fake_end
underlay_peer(struct fake_end end)
{
    struct fake_end far = far_port(end);

    if (far.device && has_link(end) && is_in_underlay(end) && is_in_underlay(far) &&
        accepts(end, far.device) && accepts(far, end.device)) {
        return far;
    }
    return (struct fake_end){0};
}

/* NOLINTBEGIN(misc-no-recursion): 'hops' bounds the depth. */
static bool
reaches(const struct fake_switch *from, const struct fake_switch *to, int hops)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (running(from, BGP "/neighbor"), name, value) {
        const struct fake_switch *next = underlay_peer((struct fake_end){from, name}).device;

        if (next == to || (next && hops > 1 && reaches(next, to, hops - 1))) {
            return true;
        }
    }
    return false;
}
/* NOLINTEND(misc-no-recursion) */

/* The other end of any session that is established, or nothing. */
static struct fake_end
bgp_peer(struct fake_end end)
{
    const char *name = NULL;
    json_t *value = NULL;

    if (g_str_has_prefix(end.name, "swp")) {
        return underlay_peer(end);
    }
    FOR_EACH (struct fake_switch, other, end.device->pod->switches) {
        if (!has_loopback(other, end.name)) {
            continue;
        }
        json_object_foreach (running(other, BGP "/neighbor"), name, value) {
            struct fake_end far = {other, name};

            if (has_loopback(end.device, name) && accepts(end, other) && accepts(far, end.device) &&
                reaches(end.device, other,
                        (int)json_integer_value(neighbor_value(end, "multihop-ttl")) - 1)) {
                return far;
            }
        }
    }
    return (struct fake_end){0};
}

static json_t *
list_sessions(const struct fake_switch *device)
{
    json_t *sessions = json_object();
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (running(device, BGP "/neighbor"), name, value) {
        struct fake_end end = {device, name};
        struct fake_end far = bgp_peer(end);
        json_t *session = json_pack(
            "{s:s, s:s}", device->leaf->new_schema ? "session-state" : "state",
            far.device ? "established" : "active", "last-reset-reason", "Waiting for peer OPEN");

        if (offers_evpn(end)) {
            json_put(session, "address-family/l2vpn-evpn/capabilities",
                     json_pack("{s:s, s:s}", "tx-mpbgp", "on", "rx-mpbgp",
                               far.device && offers_evpn(far) ? "on" : "off"));
        } else {
            json_put(session, "address-family/ipv4-unicast", json_object());
        }
        json_object_set_new(sessions, name, session);
    }
    if (!json_object_size(sessions) || !is_on(running(device, "router/bgp"))) {
        g_clear_pointer(&sessions, json_decref);
    }
    return sessions;
}

/* ---- EVPN.  Any outbound route map drops all routes, and a route target is right only if it is
 * the automatic one. */

static bool
passes_routes(struct fake_end from, struct fake_end to)
{
    return from.device && to.device && offers_evpn(from) && offers_evpn(to) &&
           !neighbor_value(from, "address-family/l2vpn-evpn/policy/outbound/route-map");
}

static bool
hears_routes_of(const struct fake_switch *to, const struct fake_switch *from)
{
    const char *own = NULL;
    const char *others = NULL;
    json_t *value = NULL;

    json_object_foreach (running(to, BGP "/neighbor"), own, value) {
        struct fake_end spine = bgp_peer((struct fake_end){to, own});

        if (!passes_routes(spine, (struct fake_end){to, own})) {
            continue;
        }
        json_object_foreach (running(from, BGP "/neighbor"), others, value) {
            struct fake_end end = {from, others};

            if (offers_evpn(end) && bgp_peer(end).device == spine.device &&
                passes_routes(end, bgp_peer(end))) {
                return true;
            }
        }
    }
    return false;
}

static bool
is_automatic(const json_t *targets)
{
    return !json_object_size(targets) || json_object_get(targets, "auto");
}

static bool
announces(const struct fake_switch *device, const char *name, const json_t *vni)
{
    const json_t *vrf = json_object_get(running(device, "vrf"), name);
    const char *port = NULL;
    json_t *interface = NULL;

    if (!json_equal(json_at(vrf, "evpn/vni"), vni) ||
        !is_on(json_at(vrf, "router/bgp/address-family/ipv4-unicast/route-export/to-evpn")) ||
        !is_automatic(json_at(vrf, "router/bgp/route-export/to-evpn/route-target"))) {
        return false;
    }
    json_object_foreach (running(device, "interface"), port, interface) {
        if (g_str_equal(leaf_config_vrf(device->leaf, interface), name) &&
            has_link((struct fake_end){device, port})) {
            return true;
        }
    }
    return false;
}

static json_t *
list_vteps(const struct fake_switch *device, const char *name)
{
    const json_t *vrf = json_object_get(running(device, "vrf"), name);
    json_t *vteps = json_object();

    FOR_EACH (struct fake_switch, other, device->pod->switches) {
        if (other != device && announces(other, name, json_at(vrf, "evpn/vni")) &&
            is_automatic(json_at(vrf, "router/bgp/route-import/from-evpn/route-target")) &&
            hears_routes_of(device, other)) {
            json_object_set_new(vteps,
                                json_string_value(running(other, "nve/vxlan/source/address")),
                                json_pack("{s:s}", "router-mac", "02:00:00:00:00:01"));
        }
    }
    return vteps;
}

/* ---- Routes.  A route map on a session passes only the sender's own loopback, and a second rule
 * in the one for connected routes denies all. */

struct fake_path {
    const struct fake_switch *device;
    int parent; /* The index of the switch that it has the route from, or -1. */
    int length;
};

static bool
is_looped(const GArray *paths, int index, const struct fake_switch *device)
{
    for (; index >= 0; index = g_array_index(paths, struct fake_path, index).parent) {
        if (asn_of(g_array_index(paths, struct fake_path, index).device) == asn_of(device)) {
            return true;
        }
    }
    return false;
}

/* The length of its route, or 0. */
static int
length_at(const GArray *paths, const struct fake_switch *device)
{
    FOR_EACH_VALUE (struct fake_path, path, paths) {
        if (path->device == device) {
            return path->length;
        }
    }
    return 0;
}

/* The next hops of the shortest routes of 'device' to the loopback of 'origin'. */
static char *
find_hops(const struct fake_switch *device, const struct fake_switch *origin)
{
    g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(struct fake_path));
    GString *hops = g_string_new(NULL);
    const char *name = NULL;
    json_t *value = NULL;

    if (json_object_size(running(origin, "router/policy/route-map/lo/rule")) == 1) {
        g_array_append_vals(paths, &(struct fake_path){origin, -1, 1}, 1);
    }
    for (int i = 0; i < (int)paths->len; i++) {
        struct fake_path path = g_array_index(paths, struct fake_path, i);

        json_object_foreach (running(path.device, BGP "/neighbor"), name, value) {
            struct fake_end end = {path.device, name};
            struct fake_end far = underlay_peer(end);

            if (!far.device || is_looped(paths, i, far.device) ||
                (i &&
                 neighbor_value(end, "address-family/ipv4-unicast/policy/outbound/route-map"))) {
                continue;
            }
            if (!length_at(paths, far.device)) {
                g_array_append_vals(paths, &(struct fake_path){far.device, i, path.length + 1}, 1);
            }
            if (far.device == device && length_at(paths, device) == path.length + 1) {
                g_string_append_printf(hops, "\\\tnexthop via inet6 fe80::1 dev %s weight 1 ",
                                       far.name);
            }
        }
    }
    return g_string_free(hops, FALSE);
}

static void
add_loopback_route(const struct fake_switch *device, const struct fake_switch *origin,
                   GString *routes)
{
    g_autoptr(json_t) addresses =
        leaf_ports_addresses(origin->leaf, running(origin, "interface/lo"));
    g_autofree char *hops = find_hops(device, origin);

    if (*hops && first_key(addresses)) {
        g_string_append_printf(routes, "%s proto bgp metric 20 %s\n", first_key(addresses), hops);
    }
}

static void
add_tenant_routes(const struct fake_switch *origin, const char *vrf, const char *gateway,
                  GString *routes)
{
    const char *port = NULL;
    json_t *interface = NULL;

    json_object_foreach (running(origin, "interface"), port, interface) {
        g_autoptr(json_t) addresses = leaf_ports_addresses(origin->leaf, interface);
        struct ip_address nic;

        if (g_str_equal(leaf_config_vrf(origin->leaf, interface), vrf) && first_key(addresses) &&
            has_link((struct fake_end){origin, port}) &&
            ip_link_find_nic(first_key(addresses), &nic)) {
            g_string_append_printf(
                routes, "%s/31 via %s dev %s table %s proto bgp metric 20 onlink \n",
                ip_format(nic).text, json_string_value(running(origin, "nve/vxlan/source/address")),
                gateway, vrf);
        }
    }
}

/* Each static route is taken for a blackhole. */
static void
list_routes(const char *vrf, const char *gateway, GString *routes, void *data)
{
    const struct fake_switch *device = data;
    const json_t *config = json_object_get(running(device, "vrf"), vrf);
    bool is_default = g_str_equal(vrf, "default");
    g_autoptr(json_t) vteps = gateway ? list_vteps(device, vrf) : NULL;
    const char *prefix = NULL;
    json_t *value = NULL;

    json_object_foreach (json_at(config, "router/static"), prefix, value) {
        g_string_append_printf(routes, "blackhole %s table %s proto static metric 20 \n", prefix,
                               is_default ? "main" : vrf);
    }
    FOR_EACH (struct fake_switch, other, device->pod->switches) {
        const char *vtep = json_string_value(running(other, "nve/vxlan/source/address"));

        if (is_default) {
            add_loopback_route(device, other, routes);
        } else if (vtep && json_object_get(vteps, vtep)) {
            add_tenant_routes(other, vrf, gateway, routes);
        }
    }
}

/* ---- nvued. */

static json_t *
read_further(const struct fake_switch *device, const char *path)
{
    g_auto(GStrv) words = g_strsplit(path, "/", -1);

    if (g_str_equal(path, BGP "/neighbor")) {
        return list_sessions(device);
    }
    if (g_str_equal(path, "qos/roce")) {
        return is_on(running(device, path)) ? json_deep_copy(running(device, path)) : json_object();
    }
    if (g_pattern_match_simple("vrf/*/evpn/nexthop-vtep", path)) {
        return list_vteps(device, words[1]);
    }
    if (g_pattern_match_simple("vrf/*/evpn", path)) {
        return json_pack("{s:s}", "state", is_on(running(device, "nve/vxlan")) ? "Up" : "Down");
    }
    return NULL;
}

static void
serve(const struct fake_leaf *leaf G_GNUC_UNUSED, const char *path, const char *view G_GNUC_UNUSED,
      json_t **state, void *data)
{
    const struct fake_switch *device = data;
    const char *name = NULL;
    json_t *port = NULL;
    void *next = NULL;

    if (!*state) {
        *state = read_further(device, path);
    } else if (g_str_equal(path, "interface")) {
        json_object_foreach_safe (*state, next, name, port) {
            if (exists((struct fake_end){device, name})) {
                amend_port((struct fake_end){device, name}, port);
            } else {
                json_object_del(*state, name);
            }
        }
    } else if (g_pattern_match_simple("interface/swp*", path)) {
        struct fake_end end = {device, path + strlen("interface/")};

        amend_port(end, *state);
        if (!exists(end)) {
            g_clear_pointer(state, json_decref);
        }
    }
}

static void
configure(struct fake_leaf *leaf, const struct pod *plan, const struct pod_switch *planned)
{
    g_autoptr(GPtrArray) wanted = pod_wanted(plan, planned, release_number(planned->release));
    g_autoptr(json_t) all = json_object();

    FOR_EACH (struct pod_setting, setting, wanted) {
        g_autofree char *line = pod_setting_line(setting);
        g_autoptr(json_t) patch = leaf_typing_patch(line);

        json_object_update_recursive(all, patch);
        if (setting->topic == POD_TOPIC_MTU) {
            json_object_set_new(leaf->ports, setting->port.name, json_object());
        }
    }

    g_autofree char *text = json_to_line(all);

    fake_leaf_edit(leaf, "{'evpn':null, 'nve':null, 'vrf':null, 'interface':{'swp63':null}}");
    json_object_del(leaf->ports, "swp63");
    fake_leaf_edit(leaf, "%s", text);
}

static void
free_switch(void *data)
{
    struct fake_switch *device = data;

    fake_leaf_free(device->leaf);
    g_free(device);
}

struct fake_pod *
fake_pod_new(const struct pod *plan)
{
    struct fake_pod *pod = g_new0(struct fake_pod, 1);

    pod->switches = g_ptr_array_new_with_free_func(free_switch);
    pod->cables = json_object();
    FOR_EACH (struct pod_switch, planned, plan->switches) {
        struct fake_switch *device = g_new0(struct fake_switch, 1);

        *device = (struct fake_switch){
            pod, fake_leaf_new(ip_format(planned->management).text, planned->release),
            planned->name};
        configure(device->leaf, plan, planned);
        leaf_state_add_source(device->leaf, serve, device);
        device->leaf->route_source = list_routes;
        device->leaf->route_data = device;
        g_ptr_array_add(pod->switches, device);
    }
    FOR_EACH (struct pod_cable, cable, plan->cables) {
        g_autofree char *lower = g_strconcat(cable->lower->name, " ", cable->lower_port.name, NULL);
        g_autofree char *upper = g_strconcat(cable->upper->name, " ", cable->upper_port.name, NULL);

        fake_pod_connect(pod, lower, upper);
    }
    FOR_EACH (struct pod_rail, rail, plan->rails) {
        g_autofree char *port = g_strconcat(rail->leaf->name, " ", rail->port.name, NULL);
        g_autofree char *nic = g_strconcat(rail->host, " ", rail->interface, NULL);

        fake_pod_connect(pod, port, nic);
    }
    return pod;
}

void
fake_pod_free(struct fake_pod *pod)
{
    if (pod) {
        g_ptr_array_unref(pod->switches);
        json_decref(pod->cables);
        g_free(pod);
    }
}

struct fake_leaf *
fake_pod_switch(const struct fake_pod *pod, const char *name)
{
    const struct fake_switch *device = find_switch(pod, name, strlen(name));

    if (!device) {
        g_error("the pod has no switch %s", name);
    }
    return device->leaf;
}

static void
unplug(struct fake_pod *pod, const char *end)
{
    const char *far = json_string_value(json_object_get(pod->cables, end));

    if (far) {
        json_object_del(pod->cables, far);
        json_object_del(pod->cables, end);
    }
}

void
fake_pod_connect(struct fake_pod *pod, const char *a, const char *b)
{
    unplug(pod, a);
    if (b) {
        unplug(pod, b);
        json_object_set_new(pod->cables, a, json_string(b));
        json_object_set_new(pod->cables, b, json_string(a));
    }
}

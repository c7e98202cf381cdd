#include "planes/ethernet/pod_route_causes.h"

#include "util/each.h"
#include "util/text.h"

#define CONNECTED DEFAULT_BGP "/address-family/ipv4-unicast/redistribute/connected"

static bool
has_address(const struct tree *tree, const char *address)
{
    g_autofree char *start = g_strconcat(address, "/", NULL);
    const char *name = NULL;
    const char *prefix = NULL;
    json_t *interface = NULL;
    json_t *value = NULL;

    json_object_foreach (json_at(tree->root, "interface"), name, interface) {
        g_autoptr(json_t) addresses = tree_addresses(tree, interface);

        json_object_foreach (addresses, prefix, value) {
            if (g_str_has_prefix(prefix, start)) {
                return true;
            }
        }
    }
    return false;
}

static void
report_foreign_vtep(struct pod_report *report, struct checked_switch *leaf, const char *vtep)
{
    const struct tree *tree = leaf->reading.tree;
    g_autoptr(json_t) addresses = tree_addresses(tree, tree_interface(tree, "lo"));
    struct pod_finding *finding = pod_report_add(
        report, leaf, "route", NULL,
        "its VTEP, %s, is none of its addresses, so no other leaf's packets get to it", vtep);
    const char *prefix = NULL;
    json_t *value = NULL;

    leaf->has_routing_fault = true;
    finding->disturbs = true;
    json_object_foreach (addresses, prefix, value) {
        if (strchr(prefix, '.') && !g_str_has_prefix(prefix, "127.")) {
            pod_finding_command(finding, NULL, "nv set nve vxlan source address %.*s",
                                (int)strcspn(prefix, "/"), prefix);
            return;
        }
    }
    pod_finding_deed(finding, "Give that address to its interface lo.");
}

void
pod_blame_vtep(const struct pod_scene *scene, struct pod_report *report,
               struct checked_switch *leaf)
{
    struct ip_address vtep;
    struct ip_address others;

    if (!switch_reading_vtep(&leaf->reading, &vtep)) {
        pod_finding_deed(pod_report_add(report, leaf, "route", NULL, "it has no VTEP"),
                         "Give its interface lo an IPv4 address.");
        leaf->has_routing_fault = true;
        return;
    }
    if (switch_reading_shares_vtep(&leaf->reading)) {
        return;
    }

    struct ip_text text = ip_format(vtep);

    if (!has_address(leaf->reading.tree, text.text)) {
        report_foreign_vtep(report, leaf, text.text);
        return;
    }
    FOR_EACH (struct checked_switch, other, scene->switches) {
        if (other == leaf) {
            return;
        }
        if (other->reading.tree && !other->has_routing_fault && checked_share_fabric(leaf, other) &&
            switch_reading_vtep(&other->reading, &others) &&
            g_str_equal(ip_format(others).text, text.text)) {
            pod_finding_deed(pod_report_add(report, leaf, "route", NULL,
                                            "its VTEP, %s, is also that of %s", text.text,
                                            checked_name(other)),
                             "Give one of them another loopback and VXLAN source address.");
            leaf->has_routing_fault = true;
        }
    }
}

void
pod_blame_route(struct pod_report *report, const struct checked_switch *device, const char *check,
                const struct table_route *route, const char *whom)
{
    g_autofree char *prefix =
        g_strdup_printf("%s/%d", ip_format(route->prefix.network).text, route->prefix.length);
    const json_t *statics = json_at(tree_vrf(device->reading.tree, route->vrf), "router/static");
    struct pod_finding *finding = pod_report_add(
        report, device, check, NULL, "its route to %s in VRF %s %s the packets for %s", prefix,
        route->vrf, route->ports->len ? "diverts" : "drops", whom);

    if (json_object_get(statics, prefix)) {
        pod_finding_command(finding, NULL, "nv unset vrf %s router static %s", route->vrf, prefix);
    } else {
        pod_finding_deed(finding, "Find its source with 'nv show vrf %s router rib' there.",
                         route->vrf);
    }
}

/* The number of a route map's first rule, if that denies all; else 0. */
static int
find_denial(const struct tree *tree, const char *map)
{
    json_t *rules =
        json_at(json_object_get(json_at(tree->root, "router/policy/route-map"), map), "rule");
    const json_t *first = NULL;
    const char *key = NULL;
    json_t *rule = NULL;
    int lowest = G_MAXINT;

    json_object_foreach (rules, key, rule) {
        int number = 0;

        if (text_to_int(key, 1, lowest, &number)) {
            lowest = number;
            first = rule;
        }
    }

    bool denies =
        json_at(first, "action/deny") || !g_strcmp0(json_text_at(first, "action"), "deny");

    return denies && !json_object_size(json_at(first, "match")) ? lowest : 0;
}

static bool
blame_denial(struct pod_report *report, struct checked_switch *leaf)
{
    const char *map = json_text_at(leaf->reading.tree->root, CONNECTED "/route-map");
    int rule = map ? find_denial(leaf->reading.tree, map) : 0;

    if (rule) {
        pod_finding_command(
            pod_report_add(
                report, leaf, "route", NULL,
                "rule %d of route map %s denies all, so it does not announce its VTEP to other leaves",
                rule, map),
            NULL, "nv unset router policy route-map %s rule %d", map, rule);
        leaf->has_routing_fault = true;
    }
    return rule != 0;
}

static json_int_t
find_free_asn(const struct pod_scene *scene, json_int_t taken)
{
    g_autoptr(GArray) used = g_array_new(FALSE, FALSE, sizeof(int));

    FOR_EACH (struct checked_switch, device, scene->switches) {
        int distance = (int)CLAMP(switch_reading_asn(&device->reading) - taken, 0, G_MAXINT);

        g_array_append_val(used, distance);
    }
    for (int distance = 1;; distance++) {
        if (!ints_have(used, distance)) {
            return taken + distance;
        }
    }
}

/* With iBGP, or with allow-my-asn, one AS is meant to be shared. */
static bool
refuses_own_asn(const struct checked_switch *device)
{
    const struct switch_reading *reading = &device->reading;
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (switch_reading_neighbors(reading), name, value) {
        const json_t *remote = switch_reading_neighbor_value(reading, name, "remote-as");

        if (g_strcmp0(json_string_value(remote), "internal") == 0 ||
            json_integer_value(remote) == switch_reading_asn(reading) ||
            tree_is_on(reading->tree,
                       switch_reading_neighbor_value(
                           reading, name, "address-family/ipv4-unicast/aspath/allow-my-asn"))) {
            return false;
        }
    }
    return json_object_size(switch_reading_neighbors(reading)) > 0;
}

bool
pod_blame_origin(const struct pod_scene *scene, struct pod_report *report,
                 struct checked_switch *device, struct checked_switch *leaf)
{
    json_int_t asn = switch_reading_asn(&device->reading);

    if (blame_denial(report, leaf)) {
        return true;
    }
    if (asn != switch_reading_asn(&leaf->reading) || !refuses_own_asn(device)) {
        return false;
    }

    struct pod_finding *finding = pod_report_add(
        report, device, "route", NULL,
        "its AS, %" JSON_INTEGER_FORMAT ", is also that of %s, so it refuses that leaf's routes",
        asn, checked_name(leaf));

    finding->disturbs = true;
    pod_finding_deed(finding, "Give one of the two an AS that no other switch has, as in:");
    pod_finding_command(
        finding, NULL, "nv set %srouter bgp autonomous-system %" JSON_INTEGER_FORMAT,
        json_at(device->reading.tree->root, DEFAULT_BGP "/autonomous-system") ? "vrf default " : "",
        find_free_asn(scene, asn));
    device->has_routing_fault = true;
    return true;
}

/* 'way' is "inbound" or "outbound". */
static bool
blame_route_map(struct pod_report *report, const struct cable_plug *plug, const char *way)
{
    const struct switch_reading *reading = &plug->device->reading;
    g_autofree char *path = g_strdup_printf("address-family/ipv4-unicast/policy/%s/route-map", way);
    const char *map = json_string_value(switch_reading_neighbor_value(reading, plug->port, path));

    if (!map || g_str_equal(map, "none")) {
        return false;
    }

    const json_t *neighbor = json_object_get(switch_reading_neighbors(reading), plug->port);
    bool is_own = json_at(neighbor, path) != NULL;
    struct pod_finding *finding = pod_report_add(
        report, plug->device, "route", plug->port,
        "the route to a leaf's VTEP does not get past here, where route map %s is %s", map, way);

    pod_finding_deed(finding, "Let that route map permit the VTEPs of all leaves, or remove it:");
    pod_finding_command(
        finding, is_own ? plug->port : NULL,
        "nv unset vrf default router bgp %s %s address-family ipv4-unicast policy %s route-map",
        is_own ? "neighbor" : "peer-group",
        is_own ? EACH_PORT : json_text_at(neighbor, "peer-group"), way);
    return true;
}

static bool
knows_vtep(const struct checked_switch *device, const struct checked_switch *leaf,
           struct ip_address vtep)
{
    return device == leaf ||
           (device->reading.routes && route_table_find(device->reading.routes, "default", vtep));
}

/* Looks at each cable of 'device' that has the route at one end and not at the other. */
static bool
blame_borders(struct pod_report *report, const struct checked_switch *device,
              const struct checked_switch *leaf, struct ip_address vtep)
{
    bool knows = knows_vtep(device, leaf, vtep);
    bool has_blamed = false;

    FOR_EACH (struct cable_plug, plug, device->plugs) {
        const struct cable_plug *far = plug_far_port(plug);
        bool is_read = far && far->device->reading.routes;

        if (is_read && knows_vtep(far->device, leaf, vtep) == knows) {
            continue;
        }
        has_blamed |= blame_route_map(report, plug, knows ? "outbound" : "inbound");
        if (is_read) {
            has_blamed |= blame_route_map(report, far, knows ? "inbound" : "outbound");
        }
    }
    return has_blamed;
}

bool
pod_blame_route_maps(struct pod_report *report, struct checked_switch *device,
                     struct checked_switch *leaf, struct ip_address vtep)
{
    return blame_borders(report, device, leaf, vtep) || blame_borders(report, leaf, leaf, vtep);
}

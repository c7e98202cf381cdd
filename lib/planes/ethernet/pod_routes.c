/* Whether each leaf's packets get to the VTEPs of the leaves that it must reach, by the routes in
 * the kernels of all switches on the way. */
#include "planes/ethernet/pod_judges.h"
#include "planes/ethernet/pod_route_causes.h"
#include "util/each.h"
#include "util/text.h"

#define OF_LEAVES "routes of leaves to another leaf's VTEP"
#define OF_SPINES "routes of spines to a leaf's VTEP"
#define NAMES_SHOWN 3

enum passage {
    PASSAGE_UNTRIED,
    PASSAGE_BEING_TRIED,
    PASSAGE_OPEN, /* As far as the switches on the way were read. */
    PASSAGE_CLOSED,
};

/* The way of all packets for one leaf. */
struct route_walk {
    const struct pod_scene *scene;
    struct pod_report *report;
    GHashTable *unexplained; /* For a switch, the names of the leaves that it has no route to. */
    struct checked_switch *leaf;
    struct ip_address vtep;
    GHashTable *passages; /* By switch. */
};

static bool
has_broken_underlay(const struct checked_switch *device)
{
    FOR_EACH (struct cable_plug, plug, device->plugs) {
        if (!plug_faces_host(plug) &&
            (plug->is_at_fault || json_object_get(device->faulty_neighbors, plug->port))) {
            return true;
        }
    }
    return device->has_routing_fault ||
           (device->reading.tree && !json_object_size(switch_reading_neighbors(&device->reading)));
}

/* Whether a finding on either of the two, or on a spine, may be why there is no route. */
static bool
is_explained(const struct route_walk *walk, const struct checked_switch *device)
{
    FOR_EACH (struct checked_switch, other, walk->scene->switches) {
        if ((other == device || other == walk->leaf || !other->fabrics->len) &&
            has_broken_underlay(other)) {
            return true;
        }
    }
    return false;
}

/* BGP may be about to bring the route. */
static void
doubt(const struct route_walk *walk, const struct checked_switch *device)
{
    FOR_EACH (struct checked_switch, other, walk->scene->switches) {
        if (other->reading.tree &&
            (other == device || other == walk->leaf || !other->fabrics->len)) {
            other->misses_routes = true;
        }
    }
}

/* Returns false if other findings must be mended before the cause can be told. */
static bool
report_missing(const struct route_walk *walk, struct checked_switch *device)
{
    if (device->has_routing_fault || walk->leaf->has_routing_fault) {
        return false;
    }
    if (pod_blame_origin(walk->scene, walk->report, device, walk->leaf)) {
        return true;
    }
    if (json_object_size(switch_reading_neighbors(&device->reading))) {
        doubt(walk, device);
    }
    if (is_explained(walk, device)) {
        return false;
    }
    if (!pod_blame_route_maps(walk->report, device, walk->leaf, walk->vtep)) {
        if (!g_hash_table_contains(walk->unexplained, device)) {
            g_hash_table_insert(walk->unexplained, device, g_ptr_array_new());
        }
        g_ptr_array_add(g_hash_table_lookup(walk->unexplained, device),
                        (char *)checked_name(walk->leaf));
    }
    return true;
}

static void
report_route(const struct route_walk *walk, const struct checked_switch *device,
             const struct table_route *route)
{
    g_autofree char *whom = g_strconcat("the VTEP of ", checked_name(walk->leaf), NULL);

    pod_blame_route(walk->report, device, "route", route, whom);
}

/* No tunnel runs over the management port, and a host is no way to a leaf. */
static bool
leads_to_switch(const struct checked_switch *device, const char *port)
{
    const struct cable_plug *plug = checked_plug(device, port);

    return plug ? !plug_faces_host(plug) : !text_matches("eth\\d+|lo|mgmt", port);
}

/* NOLINTBEGIN(misc-no-recursion): each switch is entered once. */
static enum passage pass_through(const struct route_walk *walk, struct checked_switch *device);

/* Packets are spread over all next hops, so each must deliver them. */
static bool
follow_route(const struct route_walk *walk, struct checked_switch *device,
             const struct table_route *route)
{
    bool is_astray = !route->ports->len;
    bool delivers = true;

    FOR_EACH (char, port, route->ports) {
        const struct cable_plug *plug = checked_plug(device, port);
        const struct cable_plug *far = plug ? plug_far_port(plug) : NULL;
        enum passage next = far ? pass_through(walk, far->device) : PASSAGE_OPEN;

        is_astray |= !leads_to_switch(device, port) || next == PASSAGE_BEING_TRIED;
        delivers &= next == PASSAGE_OPEN;
    }
    if (is_astray) {
        doubt(walk, device);
        report_route(walk, device, route);
    }
    return delivers && !is_astray;
}

static bool
has_vtep(const struct checked_switch *device, struct ip_address vtep)
{
    struct ip_address own;

    return device->fabrics->len && device->reading.tree &&
           switch_reading_vtep(&device->reading, &own) &&
           g_str_equal(ip_format(own).text, ip_format(vtep).text);
}

static enum passage
pass_through(const struct route_walk *walk, struct checked_switch *device)
{
    enum passage passage = GPOINTER_TO_INT(g_hash_table_lookup(walk->passages, device));
    const char *what = device->fabrics->len ? OF_LEAVES : OF_SPINES;

    if (passage != PASSAGE_UNTRIED) {
        return passage;
    }
    g_hash_table_insert(walk->passages, device, GINT_TO_POINTER(PASSAGE_BEING_TRIED));
    passage = PASSAGE_OPEN;
    if (!device->reading.routes) {
        pod_report_skip(walk->report, what, "the switch could not be read");
    } else if (!has_vtep(device, walk->vtep)) {
        const struct table_route *route =
            route_table_find(device->reading.routes, "default", walk->vtep);

        if (route || report_missing(walk, device)) {
            pod_report_cover(walk->report, what);
        } else {
            pod_report_skip(walk->report, what, BEHIND_A_FAULT);
        }
        if (!route || !follow_route(walk, device, route)) {
            passage = PASSAGE_CLOSED;
        }
    }
    g_hash_table_insert(walk->passages, device, GINT_TO_POINTER(passage));
    return passage;
}
/* NOLINTEND(misc-no-recursion) */

static void
judge_ways_to(struct route_walk walk)
{
    g_autoptr(GHashTable) passages = g_hash_table_new(NULL, NULL);
    bool is_known = walk.leaf->reading.tree && switch_reading_vtep(&walk.leaf->reading, &walk.vtep);

    walk.passages = passages;
    g_hash_table_insert(passages, walk.leaf, GINT_TO_POINTER(PASSAGE_OPEN));
    FOR_EACH (struct checked_switch, from, walk.scene->switches) {
        if (from == walk.leaf || !checked_share_fabric(from, walk.leaf)) {
            continue;
        }
        if (!is_known) {
            pod_report_skip(walk.report, OF_LEAVES,
                            walk.leaf->reading.tree ? BEHIND_A_FAULT
                                                    : "the switch could not be read");
        } else if (pass_through(&walk, from) == PASSAGE_OPEN) {
            from->vteps_reached += from->reading.routes != NULL;
        } else if (!from->unreached) {
            from->unreached = walk.leaf;
        }
    }
}

static void
report_unexplained(struct pod_report *report, const struct checked_switch *device,
                   const GPtrArray *leaves)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = 0; i < MIN(leaves->len, NAMES_SHOWN); i++) {
        text_append_item(names, ", ", leaves->pdata[i]);
    }
    if (leaves->len > NAMES_SHOWN) {
        g_string_append_printf(names, " and %u more", leaves->len - NAMES_SHOWN);
    }
    pod_finding_deed(
        pod_report_add(report, device, "route", NULL,
                       "it has no route to the VTEP of %s, so tenants' traffic to there is lost",
                       names->str),
        "Follow that address with 'nv show vrf default router rib', from its own leaf over the spines to here.");
}

void
pod_judge_routes(struct pod_scene *scene, struct pod_report *report)
{
    g_autoptr(GHashTable) unexplained =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

    FOR_EACH (struct checked_switch, leaf, scene->switches) {
        if (leaf->reading.tree && !leaf->has_routing_fault &&
            pod_scene_has_other_leaf(scene, leaf)) {
            pod_blame_vtep(scene, report, leaf);
        }
    }
    FOR_EACH (struct checked_switch, leaf, scene->switches) {
        judge_ways_to((struct route_walk){
            .scene = scene, .report = report, .unexplained = unexplained, .leaf = leaf});
    }
    FOR_EACH (struct checked_switch, device, scene->switches) {
        if (g_hash_table_contains(unexplained, device)) {
            report_unexplained(report, device, g_hash_table_lookup(unexplained, device));
        }
    }
}

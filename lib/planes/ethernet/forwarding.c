#include "planes/ethernet/forwarding.h"

#include "model/ip_link.h"
#include "planes/ethernet/networks.h"
#include "planes/ethernet/vrf.h"
#include "util/each.h"
#include "util/text.h"

#define MAX_DEPTH 8 /* Of links that rest on each other. */

/* NVUE's own bridge between each VRF and its VNI.  Its VLANs mean nothing to an operator. */
#define L3VNI_BRIDGE "br_l3vni"

/* Of the unreachable default route that Cumulus Linux gives each VRF. */
#define LAST_METRIC "4278198272"

#define SPINE_DOUBT "the routers beyond the leaf decide, and they are not read"
#define VTEP_DOUBT                                                                                 \
    "whoever reaches it may be able to send VXLAN into any tenant's network; keep tenants out of the VRF default"
#define MANAGEMENT_DOUBT "the network beyond it is not read; keep tenants out of the VRF mgmt"

struct leaf_graph {
    struct observation *observation;
    const char *address;
    const char *name;
    const struct kernel *kernel;
    const struct tree *tree;
    char **isolating_acls;
    GHashTable *tagged; /* The segments that have been joined to each VLAN tag, as pairs. */
};

/* Where the frames of a link come from and go to. */
struct side {
    struct vertex *vertex;
    const char *label;
    int tag; /* That the frames have on a port, or 0. */
};

struct vertex *
forwarding_vni(struct observation *observation, int vni)
{
    struct vertex *vertex = observation_segment(observation, ETHERNET_PLANE, "vni/%d", vni);

    if (!vertex->label) {
        vertex->label = observation_text(observation, "VNI %d", vni);
    }
    return vertex;
}

struct vertex *
forwarding_table(struct observation *observation, const char *address, const char *name)
{
    struct vertex *vertex =
        observation_segment(observation, ETHERNET_PLANE, "%s/vrf/%s", address, name);

    if (!vertex->label) {
        vertex->label =
            observation_text(observation, "%s %s", g_ascii_isdigit(*name) ? "table" : "VRF", name);
    }
    return vertex;
}

static struct vertex *
table_vertex(const struct leaf_graph *self, const char *name)
{
    return forwarding_table(self->observation, self->address, name);
}

/* A bridge that does not filter is one segment, whatever the tag. */
static struct vertex *
bridge_segment(const struct leaf_graph *self, const struct kernel_link *bridge, int vlan)
{
    struct observation *observation = self->observation;
    struct vertex *vertex =
        observation_segment(observation, ETHERNET_PLANE, "%s/bridge/%s/%d", self->address,
                            bridge->name, bridge->filters ? vlan : 0);

    if (vertex->label || g_str_equal(bridge->name, L3VNI_BRIDGE)) {
        return vertex;
    }
    if (bridge->filters) {
        vertex->label = observation_text(observation, "VLAN %d", vlan);
    } else {
        vertex->label = observation_text(observation, "bridge %s", bridge->name);
    }
    return vertex;
}

/* The operator's bridged ports lead out of the tenants' VLANs, but none belongs in their VRFs. */
static struct vertex *
port_endpoint(const struct leaf_graph *self, const struct kernel_link *port, bool in_tenants_vrf)
{
    g_autofree char *key = wiring_port_key(self->address, port->name);
    struct vertex *vertex =
        observation_endpoint(self->observation, key, "a port that is not wired", HOLDER_OPERATOR);

    if (in_tenants_vrf && !vertex->is_device) {
        vertex->holder.kind = HOLDER_STRANGER;
    }
    return vertex;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */
static void
find_sides(const struct leaf_graph *self, const struct kernel_link *link,
           const struct kernel_link *top, int tag, int depth, GArray *sides)
{
    struct observation *observation = self->observation;
    struct side side = {.tag = tag};

    if (!link || !link->up || depth > MAX_DEPTH) {
        return;
    }
    switch (link->kind) {
    case LINK_PORT:
        side.vertex =
            port_endpoint(self, link, vrf_tenant_vni(self->tree, kernel_vrf_of(top)) != 0);
        side.label = link == top ? observation_text(observation, "%s %s", self->name, link->name)
                                 : observation_text(observation, "%s %s on %s", self->name,
                                                    top->name, link->name);
        break;
    case LINK_BRIDGE:
        side.vertex = bridge_segment(self, link, tag ? tag : link->untagged);
        break;
    case LINK_VXLAN:
        side.vertex = link->id ? forwarding_vni(observation, link->id) : NULL;
        break;
    case LINK_CABLE:
        side.vertex = observation_segment(
            observation, ETHERNET_PLANE, "%s/cable/%s", self->address,
            strcmp(link->name, link->lower->name) < 0 ? link->name : link->lower->name);
        side.label = observation_text(observation, "%s %s", self->name, link->name);
        break;
    case LINK_BOND:
        FOR_EACH (struct kernel_link, member, link->members) {
            find_sides(self, member, top, tag, depth + 1, sides);
        }
        break;
    case LINK_VLAN:
    case LINK_STACKED:
        find_sides(self, link->lower, top, link->kind == LINK_VLAN ? link->id : tag, depth + 1,
                   sides);
        break;
    default:
        break;
    }
    if (side.vertex) {
        g_array_append_val(sides, side);
    }
}
/* NOLINTEND(misc-no-recursion) */

static GArray *
sides_of(const struct leaf_graph *self, const struct kernel_link *link)
{
    GArray *sides = g_array_new(FALSE, FALSE, sizeof(struct side));

    find_sides(self, link, link, 0, 0, sides);
    return sides;
}

/* Joins the virtual NICs with that tag, once for all trunks of the leaf. */
static void
join_tag(const struct leaf_graph *self, int vlan, struct vertex *segment)
{
    struct vertex *tag = observation_tag(self->observation, vlan);
    gint64 pair = (gint64)segment->index * (VLAN_MAX + 1) + vlan;

    if (!tag || g_hash_table_contains(self->tagged, &pair)) {
        return;
    }
    g_hash_table_add(self->tagged, g_memdup2(&pair, sizeof pair));

    const char *label = observation_text(self->observation, "a host's trunk on %s", self->name);

    vertex_add_edge(tag, (struct edge){.to = segment, .label = label});
    if (tag->owner) {
        vertex_add_edge(segment, (struct edge){.to = tag, .label = label});
    }
}

/* Whoever holds a port can send with any tag.  Only a hypervisor chooses its VMs' tags. */
static void
join_side(const struct leaf_graph *self, const struct side *side, int vlan, struct vertex *segment)
{
    if (side->vertex->is_hosts_trunk) {
        join_tag(self, side->tag ? side->tag : vlan, segment);
    } else {
        vertex_join(side->vertex, segment, side->label);
    }
}

/* A bridge that does not filter passes a trunk's tags on as they are. */
static void
add_plain_bridge_port(const struct leaf_graph *self, const struct kernel_link *link,
                      const GArray *sides)
{
    struct vertex *segment = bridge_segment(self, link->master, 0);

    FOR_EACH_VALUE (struct side, side, sides) {
        int last = side->vertex->is_hosts_trunk && !side->tag ? VLAN_MAX : 1;

        for (int vlan = 1; vlan <= last; vlan++) {
            join_side(self, side, vlan, segment);
        }
    }
}

static void
add_bridge_port(const struct leaf_graph *self, const struct kernel_link *link)
{
    g_autoptr(GArray) sides = sides_of(self, link);

    if (!link->master->filters) {
        add_plain_bridge_port(self, link, sides);
        return;
    }
    FOR_EACH_VALUE (struct vlan_range, range, link->vlans) {
        for (int vlan = range->first; vlan <= range->last; vlan++) {
            FOR_EACH_VALUE (struct side, side, sides) {
                if (!side->vertex->is_hosts_trunk || side->tag ||
                    observation_tag(self->observation, vlan)) {
                    join_side(self, side, vlan, bridge_segment(self, link->master, vlan));
                }
            }
        }
    }
    FOR_EACH_VALUE (struct vlan_range, range, link->tunnels) {
        for (int vlan = range->first; vlan <= range->last; vlan++) {
            vertex_join(bridge_segment(self, link->master, vlan),
                        forwarding_vni(self->observation, range->first_vni + vlan - range->first),
                        NULL);
        }
    }
}

static unsigned
family_flag(bool is_ipv6)
{
    return is_ipv6 ? EDGE_IPV6 : EDGE_IPV4;
}

/* An ACL of the type ipv4 lets all of IPv6 through, and the reverse. */
static bool
acl_ignores(const struct leaf_graph *self, const char *name, bool is_ipv6)
{
    const json_t *acl = json_object_get(json_object_get(self->tree->root, "acl"), name);

    return g_strcmp0(json_text_at(acl, "type"), is_ipv6 ? "ipv4" : "ipv6") == 0;
}

/* False if an ACL of the link, in that direction, is one that the operator vouches for.  Any other
 * sets *doubt.  One for the control plane does not stop what is forwarded. */
static bool
passes_acls(const struct leaf_graph *self, const struct kernel_link *link, const char *direction,
            bool is_ipv6, const char **doubt)
{
    const char *name = NULL;
    json_t *acl = NULL;

    json_object_foreach (json_object_get(tree_interface(self->tree, link->name), "acl"), name,
                         acl) {
        const json_t *applied = json_object_get(acl, direction);

        if (!applied || json_object_get(applied, "control-plane") ||
            acl_ignores(self, name, is_ipv6)) {
            continue;
        }
        if (g_strv_contains((const char *const *)self->isolating_acls, name)) {
            return false;
        }
        *doubt = observation_text(
            self->observation,
            "only the ACL %.60s on %s %s may stop it; if that keeps tenants apart, name it in isolating_acls",
            name, self->name, link->name);
    }
    return true;
}

/* A port in no bridge and no VRF is routed in the default VRF, even without an address. */
static bool
is_routed(const struct kernel_link *link)
{
    if (link->master) {
        return link->master->kind == LINK_VRF;
    }
    if (link->kind == LINK_VLAN && link->lower && link->lower->kind != LINK_BRIDGE) {
        return true;
    }
    return link->has_route || link->kind == LINK_PORT || link->kind == LINK_BOND;
}

/* What the leaf routes out of that link goes through this vertex. */
static struct vertex *
exit_vertex(const struct leaf_graph *self, const struct kernel_link *link)
{
    return observation_segment(self->observation, ETHERNET_PLANE, "%s/exit/%s", self->address,
                               link->name);
}

/* Adds the edge for each family that passes the link's ACLs in that direction. */
static void
add_through_acls(const struct leaf_graph *self, const struct kernel_link *link,
                 const char *direction, struct vertex *from, struct edge edge)
{
    struct edge ipv4 = edge;
    struct edge ipv6 = edge;
    bool ipv4_passes =
        !(edge.flags & EDGE_IPV6) && passes_acls(self, link, direction, false, &ipv4.doubt);
    bool ipv6_passes = passes_acls(self, link, direction, true, &ipv6.doubt);

    if (ipv4_passes && ipv6_passes && ipv4.doubt == ipv6.doubt) {
        vertex_add_edge(from, ipv4);
        return;
    }
    ipv4.flags |= EDGE_IPV4;
    ipv6.flags |= EDGE_IPV6;
    if (ipv4_passes) {
        vertex_add_edge(from, ipv4);
    }
    if (ipv6_passes) {
        vertex_add_edge(from, ipv6);
    }
}

/* 'family' is EDGE_IPV6 if the link routes nothing else, or 0. */
static void
add_routed_link(const struct leaf_graph *self, const struct kernel_link *link, unsigned family)
{
    g_autoptr(GArray) sides = sides_of(self, link);
    struct edge in = {.to = table_vertex(self, kernel_vrf_of(link)), .flags = EDGE_ENTERS | family};

    FOR_EACH_VALUE (struct side, side, sides) {
        struct vertex *vertex = side->vertex;

        if (vertex->is_hosts_trunk && side->tag) {
            vertex = observation_tag(self->observation, side->tag);
        }
        in.label = side->label;
        if (vertex) {
            add_through_acls(self, link, "inbound", vertex, in);
            add_through_acls(self, link, "outbound", exit_vertex(self, link),
                             (struct edge){.to = vertex, .label = side->label});
        }
    }
}

static struct vertex *
underlay_vertex(const struct leaf_graph *self)
{
    struct vertex *vertex = observation_segment(self->observation, ETHERNET_PLANE, "underlay/");

    vertex->label = "the underlay";
    return vertex;
}

static void
add_route(const struct leaf_graph *self, const struct kernel_route *route)
{
    const struct kernel_link *link = route->link;
    const char *vrf = kernel_vrf_of(link);
    struct vertex *table = table_vertex(self, route->table);
    bool is_ipv6 = ip_is_v6(route->prefix.network);
    struct edge edge = {0};

    /* Other leaves may add routes of either family to a VRF's way through its VNI. */
    if (route->has_prefix || !route->onlink) {
        edge.flags = family_flag(is_ipv6);
    }
    if (route->has_prefix) {
        edge.prefix = observation_prefix(self->observation, route->prefix);
    }
    if (route->vni || !g_str_equal(vrf, route->table)) {
        edge.flags |= EDGE_CROSSES;
    }
    if (route->vni) {
        edge.to = forwarding_vni(self->observation, route->vni);
    } else if (link->kind == LINK_VRF || link->kind == LINK_LOOPBACK) {
        edge.to = table_vertex(self, vrf);
    } else {
        edge.to = exit_vertex(self, link);
        edge.flags |= route->onlink ? 0 : EDGE_DELIVERS;
    }
    vertex_add_edge(table, edge);

    const char *doubt = SPINE_DOUBT;

    if (route->has_gateway && !route->vni && g_str_equal(vrf, "default") &&
        passes_acls(self, link, "outbound", is_ipv6, &doubt)) {
        vertex_add_edge(table, (struct edge){.to = underlay_vertex(self),
                                             .prefix = edge.prefix,
                                             .doubt = doubt,
                                             .flags = edge.flags & ~EDGE_DELIVERS});
    }
}

static void
warn_of_missing_default(const struct leaf_graph *self, const struct kernel_rule *rule)
{
    observation_warn(
        self->observation, ETHERNET_PLANE,
        "VRF %s of %s has no default route for %s, so the VRF default routes what it cannot; run 'sudo ip %s route add vrf %s unreachable default metric " LAST_METRIC
        "' there",
        rule->from, self->name, rule->is_ipv6 ? "IPv6" : "IPv4", rule->is_ipv6 ? "-6" : "-4",
        rule->from);
}

static void
add_rule(const struct leaf_graph *self, const struct kernel_rule *rule)
{
    static const char *const labels[] = {[REACHED_BY_ORDER] = "a policy rule",
                                         [REACHED_WITHOUT_DEFAULT] = "no default route",
                                         [REACHED_BY_THROW] = "a throw route"};
    struct edge edge = {.to = table_vertex(self, rule->table),
                        .label = labels[rule->cause],
                        .flags = EDGE_CROSSES | family_flag(rule->is_ipv6)};

    if (rule->has_prefix) {
        edge.prefix = observation_prefix(self->observation, rule->prefix);
    }
    vertex_add_edge(table_vertex(self, rule->from), edge);
    if (rule->cause == REACHED_WITHOUT_DEFAULT && g_str_equal(rule->table, "default") &&
        vrf_tenant_vni(self->tree, rule->from)) {
        warn_of_missing_default(self, rule);
    }
}

/* A part of the leaf itself that no tenant may reach. */
static void
add_inner_part(const struct leaf_graph *self, const char *vrf, const char *what, struct edge edge)
{
    g_autofree char *name = g_strdup_printf("%s/%s", self->address, what);
    g_autofree char *label = g_strdup_printf("the %s of %s", what, self->name);

    edge.to = observation_endpoint(self->observation, name, label, HOLDER_STRANGER);
    vertex_add_edge(table_vertex(self, vrf), edge);
}

static void
add_inner_parts(const struct leaf_graph *self)
{
    vertex_add_edge(underlay_vertex(self), (struct edge){.to = table_vertex(self, "default")});

    /* Like an import, it counts only for packets that no route has brought there: the leaf has
     * rules that send its own DNS queries through that VRF. */
    add_inner_part(self, "mgmt", "management network",
                   (struct edge){.doubt = MANAGEMENT_DOUBT, .flags = EDGE_IMPORTS});
    FOR_EACH (struct kernel_link, link, self->kernel->links) {
        struct ip_prefix vtep = {0};

        if (ip_parse(link->vtep, &vtep.network)) {
            vtep.length = vtep.network.bits;
            add_inner_part(self, "default", "VXLAN endpoint",
                           (struct edge){.prefix = observation_prefix(self->observation, vtep),
                                         .doubt = VTEP_DOUBT});
        }
    }
}

/* A tenant's gateway is the leaf itself. */
static void
warn_of_services(const struct leaf_graph *self)
{
    g_autoptr(GString) ports = g_string_new(NULL);
    bool has_gateway = false;

    FOR_EACH_VALUE (int, port, self->kernel->tcp_ports) {
        g_string_append_printf(ports, " %d", *port);
    }
    FOR_EACH (struct kernel_link, link, self->kernel->links) {
        has_gateway = has_gateway || (ports->len && link->up && link->has_route &&
                                      vrf_tenant_vni(self->tree, kernel_vrf_of(link)));
    }
    if (has_gateway) {
        observation_warn(
            self->observation, ETHERNET_PLANE,
            "tenants can reach %s itself on TCP port(s)%s, unless an ACL stops them; confine those services to the VRF mgmt",
            self->name, ports->str);
    }
}

static void
name_port(const struct leaf_graph *self, const struct kernel_link *port)
{
    g_autofree char *name = wiring_port_key(self->name, port->name);

    observation_alias(self->observation, port_endpoint(self, port, false), name);
}

int
forwarding_add(struct observation *observation, const char *address, const struct kernel *kernel,
               const struct tree *tree, char **isolating_acls)
{
    const char *hostname = json_text_at(tree->root, "system/hostname");
    g_autoptr(GHashTable) tagged = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct leaf_graph self = {.observation = observation,
                              .address = address,
                              .name = hostname ? hostname : address,
                              .kernel = kernel,
                              .tree = tree,
                              .isolating_acls = isolating_acls,
                              .tagged = tagged};
    int ports = 0;

    FOR_EACH (struct kernel_link, link, kernel->links) {
        if (link->kind == LINK_PORT) {
            name_port(&self, link);
            ports++;
        }
        if (link->up && link->master && link->master->kind == LINK_BRIDGE) {
            add_bridge_port(&self, link);
        } else if (link->up && is_routed(link)) {
            add_routed_link(&self, link, 0);
        } else if (link->up && link->kind == LINK_VLAN && link->has_link_local) {
            add_routed_link(&self, link, EDGE_IPV6);
        }
    }
    FOR_EACH_VALUE (struct kernel_route, route, kernel->routes) {
        add_route(&self, route);
    }
    FOR_EACH_VALUE (struct kernel_rule, rule, kernel->rules) {
        add_rule(&self, rule);
    }
    add_inner_parts(&self);
    warn_of_services(&self);
    return ports;
}

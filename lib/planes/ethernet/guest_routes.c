#include "planes/ethernet/guest_routes.h"

#include "model/rails.h"
#include "planes/ethernet/numbering.h"
#include "planes/ethernet/settings.h"
#include "util/each.h"
#include "util/text.h"

#define MAX_BLOCKS 32 /* More are merged, where that takes in no other plane. */
#define MAX_ROUTES 256

#define IPV4(a, b) ((uint64_t)(a) << 56 | (uint64_t)(b) << 48)

struct lengths {
    int rail;
    int plane;
};

/* NVIDIA's address plans, other than the one that the settings have by default. */
static const struct lengths two_tiers_of_planes = {18, 14};
static const struct lengths three_tiers_of_planes = {13, 10};
static const struct lengths ipv6_plan = {40, 32};

struct routing {
    struct numbering numbering;
    struct lengths lengths;
    bool has_networks; /* Each network of the plane's length is a fabric of its own. */
    GArray *blocks;    /* struct prefix: together they hold all, and little else. */
};
typedef struct routing routing_t;

static void
routing_clear(struct routing *routing)
{
    numbering_clear(&routing->numbering);
    g_array_unref(routing->blocks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(routing_t, routing_clear)

static bool
is_ipv6(const struct numbering *numbering)
{
    return numbering->bits > 32;
}

/* A /24 or a /56, so that the next hosts to be wired are likely to be in it. */
static int
longest_block(const struct numbering *numbering)
{
    return numbering->bits - 8;
}

/* One block for each network of that length that has some of the ordered 'addresses', or several
 * where another plane lies between them. */
static GArray *
find_blocks(const struct numbering *numbering, const GArray *addresses, int length)
{
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(struct prefix));
    struct prefix *last = NULL;
    int shortest = 0;

    FOR_EACH_VALUE (uint64_t, address, addresses) {
        if (!last || common_bits(last->address, *address) < MAX(length, shortest)) {
            shortest = numbering_shortest(numbering, *address);
            g_array_append_vals(
                blocks, &(struct prefix){*address, MAX(longest_block(numbering), shortest)}, 1);
            last = &g_array_index(blocks, struct prefix, blocks->len - 1);
        }
        prefix_widen(last, *address);
    }
    return blocks;
}

static guint
count_networks(const struct numbering *numbering, const GArray *addresses, int length)
{
    g_autoptr(GArray) blocks = find_blocks(numbering, addresses, length);

    return blocks->len;
}

static bool
a_leaf_has_two_networks(const struct numbering *numbering, const GPtrArray *hosts, int length)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    uint64_t address = 0;

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (!numbering_address(numbering, wire, &address)) {
                continue;
            }

            const uint64_t *other = g_hash_table_lookup(seen, wire->switch_name);

            if (!other) {
                g_hash_table_insert(seen, wire->switch_name, g_memdup2(&address, sizeof address));
            } else if (common_bits(*other, address) < length) {
                return true;
            }
        }
    }
    return false;
}

static bool
is_chosen(const struct settings *settings, const char *key)
{
    g_autofree char *line = settings_line(settings, key);

    return line != NULL;
}

/* Where parallel fabrics have NICs of their own, the wiring cannot tell them from one, so that
 * takes the operator's word.  Even then a leaf is in only one of them, and a host in all. */
static bool
has_networks(const struct routing *routing, const struct settings *settings, const GPtrArray *hosts)
{
    const struct numbering *numbering = &routing->numbering;
    int length = routing->lengths.plane;
    guint most = 0;

    if (is_ipv6(numbering) || numbering->rail_plane >= 0 || !is_chosen(settings, "plane_prefix") ||
        length >= routing->lengths.rail) {
        return false;
    }
    FOR_EACH (struct host, host, hosts) {
        g_autoptr(GArray) own = numbering_addresses_of(numbering, host);
        guint networks = count_networks(numbering, own, length);

        most = MAX(most, networks);
    }
    return most == count_networks(numbering, numbering->all, length) &&
           !a_leaf_has_two_networks(numbering, hosts, length);
}

static struct lengths
usual_lengths(uint64_t address)
{
    bool has_three_tiers = prefix_holds((struct prefix){IPV4(10, 0), 8}, address);

    return has_three_tiers ? three_tiers_of_planes : two_tiers_of_planes;
}

static struct lengths
find_lengths(const struct numbering *numbering, const struct settings *settings, uint64_t address)
{
    struct lengths set = {ethernet_config(settings)->rail_prefix,
                          ethernet_config(settings)->plane_prefix};

    if (is_ipv6(numbering)) {
        return ipv6_plan;
    }
    if (numbering->rail_plane < 0) {
        return set;
    }

    struct lengths usual = usual_lengths(address);

    return (struct lengths){is_chosen(settings, "rail_prefix") ? set.rail : usual.rail,
                            is_chosen(settings, "plane_prefix") ? set.plane : usual.plane};
}

/* For the NICs that 'wire' can reach. */
static struct routing
read_routing(const struct settings *settings, const GPtrArray *hosts, const struct wire *wire,
             bool is_joined)
{
    struct routing routing = {.numbering = numbering_read(hosts, wire, is_joined)};
    const struct numbering *numbering = &routing.numbering;
    int shortest_block = is_ipv6(numbering) ? 16 : 8;
    uint64_t address = 0;

    numbering_address(numbering, wire, &address);
    routing.lengths = find_lengths(numbering, settings, address);
    routing.has_networks = has_networks(&routing, settings, hosts);

    int length = routing.lengths.plane;

    while (!routing.has_networks && length > shortest_block &&
           count_networks(numbering, numbering->all, length) > MAX_BLOCKS) {
        length--;
    }
    routing.blocks = find_blocks(numbering, numbering->all, length);
    return routing;
}

/* A route that is shorter would take in public addresses. */
static int
shortest_private(const struct numbering *numbering, uint64_t address)
{
    static const struct prefix private = {IPV4(192, 168), 16};
    static const struct prefix unique_local = {(uint64_t)0xfc << 56, 7};

    if (is_ipv6(numbering)) {
        return prefix_holds(unique_local, address) ? 0 : ipv6_plan.plane + 1;
    }
    return prefix_holds(private, address) ? private.length : 0;
}

/* The lengths that a route to the rail of a host's NIC can have. */
struct rail_bounds {
    int shortest; /* It leaves out the host's other NICs, and the other planes. */
    int longest;  /* It holds the whole rail; all bits if no prefix does, or the rail is not known.
                   */
};

static struct rail_bounds
find_bounds(const struct numbering *numbering, const GArray *own, uint64_t address)
{
    struct rail_bounds bounds = {
        MAX(shortest_private(numbering, address), numbering_shortest(numbering, address)),
        numbering->bits};
    int whole = numbering->bits;

    for (guint i = 0; i < own->len; i++) {
        uint64_t other = g_array_index(own, uint64_t, i);

        if (other != address) {
            bounds.shortest = MAX(bounds.shortest, common_bits(other, address) + 1);
        } else if (own->len > 1 && own->len == numbering->rails->len) {
            whole = g_array_index(numbering->rails, struct prefix, i).length;
        }
    }
    if (whole >= bounds.shortest) {
        bounds.longest = whole;
    }
    return bounds;
}

/* Why the lengths would give a guest of that host a wrong route; or NULL. */
static const char *
find_misfit(const struct routing *routing, const GArray *own)
{
    const struct numbering *numbering = &routing->numbering;
    struct lengths lengths = routing->lengths;

    FOR_EACH_VALUE (uint64_t, address, own) {
        struct rail_bounds bounds = find_bounds(numbering, own, *address);

        if (lengths.plane < shortest_private(numbering, *address)) {
            return "a route of 'plane_prefix' would take in public addresses";
        }
        if (lengths.plane < numbering_shortest(numbering, *address)) {
            return "a route of 'plane_prefix' would take in another plane";
        }
        if (lengths.rail < bounds.shortest) {
            return "a route of 'rail_prefix' would hold several rails";
        }
        if (lengths.rail > bounds.longest) {
            return "a route of 'rail_prefix' would hold only a part of its rail";
        }
        FOR_EACH_VALUE (struct prefix, block, routing->blocks) {
            if (!routing->has_networks &&
                (common_bits(block->address, *address) < lengths.plane ||
                 block->length < MIN(lengths.plane, longest_block(numbering)))) {
                return "a route of 'plane_prefix' would not reach every NIC";
            }
        }
    }
    return NULL;
}

static struct prefix
find_rail(const struct routing *routing, const GArray *own, uint64_t address)
{
    struct rail_bounds bounds = find_bounds(&routing->numbering, own, address);
    int length = bounds.shortest;

    if (bounds.shortest <= routing->lengths.rail && routing->lengths.rail <= bounds.longest) {
        return (struct prefix){address, routing->lengths.rail};
    }
    FOR_EACH_VALUE (struct prefix, block, routing->blocks) {
        if (prefix_holds(*block, address)) {
            length = MAX(length, block->length);
        }
    }
    return (struct prefix){address, MIN(length, bounds.longest)};
}

static char *
format_routes(const struct numbering *numbering, const GArray *routes)
{
    GString *all = g_string_new(NULL);

    FOR_EACH_VALUE (struct prefix, route, routes) {
        g_autofree char *text = numbering_format(numbering, *route);
        g_auto(GStrv) present = text_split_list(all->str);

        if (!g_strv_contains((const char *const *)present, text)) {
            text_append_item(all, " ", text);
        }
    }
    return g_string_free(all, FALSE);
}

/* Every NIC has a route to the block, so that of a rail must be the longer one to win. */
static struct prefix
yield_to_rails(const struct routing *routing, const GArray *own, struct prefix block)
{
    FOR_EACH_VALUE (uint64_t, address, own) {
        struct prefix rail = find_rail(routing, own, *address);

        if (own->len > 1 && rail.length <= block.length && prefix_holds(rail, block.address)) {
            block.length = rail.length - 1;
        }
    }
    block.length = MAX(block.length, numbering_shortest(&routing->numbering, block.address));
    return block;
}

static bool
are_planes_mixed(const struct routing *routing)
{
    return routing->numbering.rail_plane >= 0 && routing->blocks->len > MAX_ROUTES;
}

/* Returns struct prefix. */
static GArray *
list_routes(const struct routing *routing, const GArray *own, uint64_t address)
{
    const struct numbering *numbering = &routing->numbering;
    GArray *routes = g_array_new(FALSE, FALSE, sizeof(struct prefix));
    struct prefix rail = find_rail(routing, own, address);
    struct prefix plane = {address, routing->lengths.plane};
    int link_length = is_ipv6(numbering) ? 64 : 31;

    if (rail.length < link_length) {
        g_array_append_val(routes, rail);
    }
    if (!find_misfit(routing, own)) {
        g_array_append_val(routes, plane);
    } else if (!are_planes_mixed(routing)) {
        FOR_EACH_VALUE (struct prefix, block, routing->blocks) {
            if (!routing->has_networks || prefix_holds(plane, block->address)) {
                struct prefix route = yield_to_rails(routing, own, *block);

                g_array_append_val(routes, route);
            }
        }
    }
    return routes;
}

static GArray *
routes_of_wire(const struct routing *routing, const struct host *host, const struct wire *wire)
{
    g_autoptr(GArray) own = numbering_addresses_of(&routing->numbering, host);
    uint64_t address = 0;

    numbering_address(&routing->numbering, wire, &address);
    return list_routes(routing, own, address);
}

/* The length of the shortest of 'routes' that holds all of 'prefix'; or -1. */
static int
find_cover(const GArray *routes, struct prefix prefix)
{
    int shortest = -1;

    FOR_EACH_VALUE (struct prefix, route, routes) {
        if (route->length <= prefix.length && prefix_holds(*route, prefix.address)) {
            shortest = prefix.length = route->length;
        }
    }
    return shortest;
}

/* Those of the host's first function of each plane other than that of 'routing'. */
static GArray *
routes_of_other_planes(const struct routing *routing, const struct settings *settings,
                       const GPtrArray *hosts, const struct host *host)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct prefix));
    unsigned seen = 1U << routing->numbering.rail_plane;

    FOR_EACH (struct wire, wire, host->wires) {
        int plane = numbering_other_plane(&routing->numbering, wire);

        if (plane >= 0 && !(seen & 1U << plane)) {
            g_auto(routing_t) other = read_routing(settings, hosts, wire, false);
            g_autoptr(GArray) routes = routes_of_wire(&other, host, wire);

            g_array_append_vals(all, routes->data, routes->len);
            seen |= 1U << plane;
        }
    }
    return all;
}

/* The wiring cannot tell planes from one fabric in which a NIC's ports are on different leaves.  So
 * a function also gets what it would get there, in prefixes that lose against each plane's own. */
static void
add_joined_routes(const struct routing *routing, const struct settings *settings,
                  const GPtrArray *hosts, const struct host *host, const GArray *joined,
                  GArray *routes)
{
    g_autoptr(GArray) rivals = NULL;

    FOR_EACH_VALUE (struct prefix, wanted, joined) {
        struct prefix route = *wanted;

        /* One that holds our own plane too is wider than any rival. */
        if (routes->len && !prefix_holds(route, g_array_index(routes, struct prefix, 0).address)) {
            rivals = rivals ? rivals : routes_of_other_planes(routing, settings, hosts, host);

            int length = find_cover(rivals, route);

            if (length > shortest_private(&routing->numbering, route.address)) {
                route.length = length - 1;
            }
        }
        if (find_cover(routes, route) < 0) {
            g_array_append_val(routes, route);
        }
    }
}

/* Whether the host has several rails, and each address has its plane and its rail in the bits where
 * NVIDIA's formula for several planes puts them.  'joined' holds all planes. */
static bool
follows_nvidia(const struct numbering *joined, const struct host *host)
{
    int last_rail = 0;
    uint64_t address = 0;

    FOR_EACH (struct wire, wire, host->wires) {
        if (!numbering_address(joined, wire, &address)) {
            continue;
        }

        struct lengths usual = usual_lengths(address);
        int rail = wire_rail(host->wires, wire);
        bool is_in_range = prefix_holds((struct prefix){IPV4(10, 0), 8}, address) ||
                           prefix_holds((struct prefix){IPV4(172, 16), 12}, address);

        if (!is_in_range ||
            (int)(address >> (64 - usual.plane) & 3) != wire_rail_plane(host->wires, wire) ||
            (int)(address >> (64 - usual.rail) & 7) != rail) {
            return false;
        }
        last_rail = MAX(last_rail, rail);
    }
    return last_rail > 0;
}

static void
add_routes_within(GArray *routes, const GArray *offered, struct prefix bounds)
{
    FOR_EACH_VALUE (struct prefix, route, offered) {
        if (route->length >= bounds.length && prefix_holds(bounds, route->address)) {
            g_array_append_val(routes, *route);
        }
    }
}

/* Whether the functions of other planes get one of 'own' too.  Of 'joined', they all get each but
 * that to the rail of 'address'. */
static bool
has_tie(const GArray *own, const GArray *joined, uint64_t address)
{
    for (guint i = 0; i < joined->len; i++) {
        struct prefix shared = g_array_index(joined, struct prefix, i);

        if (i == 0 && prefix_holds(shared, address) && find_cover(joined, shared) < shared.length) {
            continue;
        }
        FOR_EACH_VALUE (struct prefix, route, own) {
            if (route->length == shared.length && prefix_holds(*route, shared.address)) {
                return true;
            }
        }
    }
    return false;
}

/* A site's other networks may lie anywhere beside its rails.  So this takes in no address that
 * 'joined' does not, and where a plane's routes have to win, it halves those. */
static GArray *
confine_to_joined(const GArray *of_plane, const GArray *joined, uint64_t address)
{
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(struct prefix));
    GArray *routes = g_array_new(FALSE, FALSE, sizeof(struct prefix));

    FOR_EACH_VALUE (struct prefix, route, of_plane) {
        if (find_cover(joined, *route) >= 0) {
            g_array_append_val(own, *route);
        } else {
            add_routes_within(own, joined, *route);
        }
    }

    bool halves = has_tie(own, joined, address);

    FOR_EACH_VALUE (struct prefix, route, own) {
        struct prefix part = {route->address, route->length + halves};

        g_array_append_val(routes, part);
        if (halves) {
            part.address ^= (uint64_t)1 << (64 - part.length);
            g_array_append_val(routes, part);
        }
    }
    FOR_EACH_VALUE (struct prefix, route, joined) {
        if (find_cover(own, *route) < 0) {
            g_array_append_val(routes, *route);
        }
    }
    return routes;
}

/* Then the operator has said which fabrics there are. */
static bool
has_several_networks(const struct routing *routing)
{
    return routing->has_networks && routing->blocks->len > 1;
}

/* IPv6 has no setting that could say which it is, and there the planes are taken to be apart. */
static bool
may_be_joined(const struct routing *routing)
{
    return routing->numbering.rail_plane >= 0 && !is_ipv6(&routing->numbering);
}

char *
guest_routes(const struct settings *settings, const GPtrArray *hosts, const struct host *host,
             const struct wire *wire)
{
    g_auto(routing_t) routing = read_routing(settings, hosts, wire, false);
    g_autoptr(GArray) routes = routes_of_wire(&routing, host, wire);

    if (may_be_joined(&routing)) {
        g_auto(routing_t) joined = read_routing(settings, hosts, wire, true);
        g_autoptr(GArray) joined_routes = routes_of_wire(&joined, host, wire);

        if (has_several_networks(&joined)) {
            return format_routes(&joined.numbering, joined_routes);
        }
        if (!follows_nvidia(&joined.numbering, host)) {
            uint64_t address = 0;

            numbering_address(&routing.numbering, wire, &address);

            g_autoptr(GArray) confined = confine_to_joined(routes, joined_routes, address);

            return format_routes(&routing.numbering, confined);
        }
        add_joined_routes(&routing, settings, hosts, host, joined_routes, routes);
    }
    return format_routes(&routing.numbering, routes);
}

static char *
remark_on_host(const struct routing *routing, const struct host *host)
{
    g_autoptr(GArray) own = numbering_addresses_of(&routing->numbering, host);
    const char *misfit = find_misfit(routing, own);

    if (misfit && are_planes_mixed(routing)) {
        return g_strdup_printf(
            "the NIC addresses of plane %d lie among those of other planes, so a guest would need %u routes to keep the planes apart; unless they are one fabric, give each plane a range of its own",
            routing->numbering.rail_plane, routing->blocks->len);
    }
    /* IPv6 has no settings that could be mended. */
    if (!misfit || is_ipv6(&routing->numbering)) {
        return NULL;
    }

    g_autoptr(GArray) prefixes = list_routes(routing, own, g_array_index(own, uint64_t, 0));
    g_autofree char *routes = format_routes(&routing->numbering, prefixes);

    return g_strdup_printf(
        "the NIC addresses do not fit rail_prefix = %d and plane_prefix = %d: on %s, %s. Guests get routes that are worked out from the wiring instead, such as %s; to choose them, set both in onefabric.conf",
        routing->lengths.rail, routing->lengths.plane, host->name, misfit, routes);
}

/* Settings that fit one joined fabric are no mistake. */
static char *
remark_if_joined(const struct settings *settings, const GPtrArray *hosts, const struct wire *wire,
                 const char *remark_if_apart)
{
    g_auto(routing_t) joined = read_routing(settings, hosts, wire, true);

    FOR_EACH (struct host, host, hosts) {
        g_autofree char *remark = host->bare_metal ? NULL : remark_on_host(&joined, host);

        if (remark) {
            return g_strdup(has_several_networks(&joined) ? remark : remark_if_apart);
        }
    }
    return NULL;
}

/* Puts the rows that share the routing of 'wire' into 'seen'. */
static char *
remark_on_routing(const struct settings *settings, const GPtrArray *hosts, const struct wire *wire,
                  GHashTable *seen)
{
    g_auto(routing_t) routing = read_routing(settings, hosts, wire, false);
    g_autofree char *remark = NULL;

    FOR_EACH (struct host, host, hosts) {
        bool has_any = false;

        FOR_EACH (struct wire, other, host->wires) {
            if (numbering_is_for(&routing.numbering, other)) {
                g_hash_table_add(seen, other);
                has_any = true;
            }
        }
        if (has_any && !remark && !host->bare_metal) {
            remark = remark_on_host(&routing, host);
        }
    }
    if (remark && may_be_joined(&routing)) {
        return remark_if_joined(settings, hosts, wire, remark);
    }
    return g_steal_pointer(&remark);
}

char *
guest_routes_remark(const struct settings *settings, const GPtrArray *hosts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    char *remark = NULL;

    if (!settings->guest_context) {
        return NULL;
    }
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (!remark && wire_value(wire, "SPX_NIC_IP") && !g_hash_table_contains(seen, wire)) {
                remark = remark_on_routing(settings, hosts, wire, seen);
            }
        }
    }
    return remark;
}

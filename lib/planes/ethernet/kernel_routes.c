#include "planes/ethernet/kernel_routes.h"

#include "model/ip_link.h"
#include "planes/ethernet/route_line.h"
#include "util/each.h"
#include "util/text.h"

static const int address_bits[] = {32, 128};

bool
kernel_parse_prefix(char *text, int bits, struct ip_prefix *prefix)
{
    char *slash = strchr(text, '/');

    *prefix = (struct ip_prefix){.network.bits = bits};
    if (g_str_equal(text, "default")) {
        return true;
    }
    prefix->length = bits;
    if (slash) {
        *slash = '\0';
    }
    return ip_parse(text, &prefix->network) && prefix->network.bits == bits &&
           (!slash || text_to_int(slash + 1, 0, bits, &prefix->length));
}

const char *
kernel_name_table(const struct kernel *kernel, const char *table)
{
    int number = 0;

    if (!table || g_str_equal(table, "main")) {
        return "default";
    }
    if (g_str_equal(table, "default")) {
        return "253";
    }
    if (g_ascii_isdigit(*table) && text_to_int(table, 1, G_MAXINT, &number)) {
        FOR_EACH (struct kernel_link, link, kernel->links) {
            if (link->kind == LINK_VRF && link->id == number) {
                return link->name;
            }
        }
    }
    return g_intern_string(table);
}

bool
kernel_word_drops(const char *word)
{
    static const char *const types[] = {"unreachable", "blackhole", "prohibit", NULL};

    return g_strv_contains(types, word);
}

/* The other types of route that forward nothing. */
static bool
is_for_the_leaf(const char *word)
{
    static const char *const types[] = {"local", "broadcast", "multicast", "anycast", "nat", NULL};

    return g_strv_contains(types, word);
}

static bool
is_multicast(const struct ip_prefix *prefix)
{
    return ip_is_v6(prefix->network) && prefix->length >= 8 && prefix->network.bytes[0] == 0xff;
}

static bool
is_link_local(const struct ip_prefix *prefix)
{
    return prefix->length >= 10 && ip_is_link_local(prefix->network);
}

/* No packet is routed to such an address, but the link has IPv6. */
static void
note_link_local(const struct kernel *kernel, const GArray *hops)
{
    FOR_EACH_VALUE (struct route_hop, hop, hops) {
        struct kernel_link *link =
            hop->device ? g_hash_table_lookup(kernel->by_name, hop->device) : NULL;

        if (link) {
            link->has_link_local = true;
        }
    }
}

/* A VRF may have thousands of routes through its own gateways, and they all lead the same way. */
static bool
add_hop(struct kernel *kernel, struct kernel_route route, const struct route_hop *hop,
        GError **error)
{
    route.link = hop->device ? g_hash_table_lookup(kernel->by_name, hop->device) : NULL;
    route.vni = hop->vni;
    route.has_gateway = hop->has_gateway;
    route.onlink = hop->onlink;
    if (!route.link) {
        return fail(error, ERROR_RETRY, "a route leads to an interface that is not listed");
    }
    route.link->has_route = true;
    if (route.has_gateway && !route.vni && g_str_equal(kernel_vrf_of(route.link), route.table)) {
        bool *known = &route.link->has_own_gateway[ip_is_v6(route.prefix.network)][route.onlink];

        if (*known) {
            return true;
        }
        *known = true;
        route.has_prefix = false;
    }
    g_array_append_val(kernel->routes, route);
    return true;
}

static bool
has_live_hop(const GArray *hops)
{
    FOR_EACH_VALUE (struct route_hop, hop, hops) {
        if (!hop->is_dead) {
            return true;
        }
    }
    return false;
}

static void
note_default(struct kernel *kernel, const struct kernel_route *route, const struct route_line *line)
{
    struct kernel_table_end end = {.table = route->table, .prefix = route->prefix};

    if (route->prefix.length == 0 && !line->is_selective) {
        g_array_append_val(kernel->defaults, end);
    }
}

static bool
add_route(struct kernel *kernel, char *row, int bits, GHashTable *nexthops, GError **error)
{
    g_autoptr(GArray) own_hops = g_array_new(FALSE, FALSE, sizeof(struct route_hop));
    struct route_line line = {.hops = own_hops};
    struct kernel_route route = {.has_prefix = true};
    char *rest = NULL;
    char *first = strtok_r(row, IP_SPACES, &rest);

    if (!first || is_for_the_leaf(first)) {
        return true;
    }

    bool drops = kernel_word_drops(first);
    bool throws = g_str_equal(first, "throw");

    if ((drops || throws) && !(first = strtok_r(NULL, IP_SPACES, &rest))) {
        return fail(error, ERROR_UNKNOWN, "'ip route show' printed a route without a destination");
    }
    if (!kernel_parse_prefix(first, bits, &route.prefix)) {
        return fail(error, ERROR_UNKNOWN, "'ip route show' printed '%.40s' for a route", first);
    }
    if (is_multicast(&route.prefix)) {
        return true;
    }
    route_line_read(&line, &rest);
    if (is_link_local(&route.prefix)) {
        note_link_local(kernel, own_hops);
        return true;
    }
    if (line.unwraps) {
        return fail(
            error, ERROR_UNKNOWN,
            "the SRv6 route to %.40s unwraps packets, which the proof cannot follow; remove it",
            first);
    }
    route.table = kernel_name_table(kernel, line.table);
    if (throws) {
        g_array_append_vals(kernel->throws, &(struct kernel_table_end){route.table, route.prefix},
                            1);
        return true;
    }
    if (drops) {
        note_default(kernel, &route, &line);
        return true;
    }

    /* Unless the kernel is set to repeat the next hops in each route. */
    const struct route_line *source = &line;

    if (!own_hops->len && line.nexthop_id) {
        source = g_hash_table_lookup(nexthops, line.nexthop_id);
    }
    if (!source || (source == &line && !own_hops->len)) {
        return fail(error, ERROR_RETRY, "the route to %.40s has no next hop that is listed", first);
    }
    if (has_live_hop(source->hops)) {
        note_default(kernel, &route, &line);
    }
    FOR_EACH_VALUE (struct route_hop, hop, source->hops) {
        if (!add_hop(kernel, route, hop, error)) {
            return false;
        }
    }
    return true;
}

bool
kernel_add_routes(struct kernel *kernel, char *const routes[2], char *nexthops, GError **error)
{
    g_autoptr(GHashTable) objects = route_lines_read_nexthops(nexthops, error);

    for (size_t family = 0; objects && family < G_N_ELEMENTS(address_bits); family++) {
        char *lines = NULL;

        for (char *row = strtok_r(routes[family], "\n", &lines); row;
             row = strtok_r(NULL, "\n", &lines)) {
            if (!add_route(kernel, row, address_bits[family], objects, error)) {
                return false;
            }
        }
    }
    return objects != NULL;
}

#include "planes/ethernet/kernel_routes.h"

#include "model/ip_link.h"
#include "model/vnet.h"
#include "util/each.h"
#include "util/text.h"

static const int address_bits[] = {32, 128};

struct hop {
    const char *device;
    int vni;
    bool has_gateway;
    bool onlink;
    bool is_dead; /* A lookup may pass over it. */
};

/* A route, or a next hop object that routes name by its id. */
struct route_line {
    const char *table;
    const char *nexthop_id;
    char *group; /* "5/6,2": the ids of other objects, each perhaps with a weight. */
    GArray *hops;
    bool is_selective; /* Only for packets from some addresses, or of one type of service. */
    bool unwraps;      /* Into a table or a link of its choice, as SRv6's End.DT6 and End.DX4 do. */
};

static void
line_free(void *line)
{
    g_array_unref(((struct route_line *)line)->hops);
    g_free(line);
}

static void
end_hop(struct route_line *line, struct hop *hop)
{
    if (hop->device || hop->vni) {
        g_array_append_vals(line->hops, hop, 1);
    }
    *hop = (struct hop){0};
}

/* Reads the words that strtok_r() has left in *rest. */
static void
read_words(struct route_line *line, char **rest)
{
    struct hop hop = {0};
    bool in_tunnel = false;

    for (const char *word = NULL; (word = strtok_r(NULL, IP_SPACES, rest));) {
        if (g_str_equal(word, "dev")) {
            hop.device = strtok_r(NULL, IP_SPACES, rest);
        } else if (g_str_equal(word, "table")) {
            line->table = strtok_r(NULL, IP_SPACES, rest);
        } else if (g_str_equal(word, "nhid")) {
            line->nexthop_id = strtok_r(NULL, IP_SPACES, rest);
        } else if (g_str_equal(word, "group")) {
            line->group = strtok_r(NULL, IP_SPACES, rest);
        } else if (g_str_equal(word, "encap")) {
            in_tunnel = true;
        } else if (in_tunnel && g_str_equal(word, "id")) {
            text_to_int(strtok_r(NULL, IP_SPACES, rest), 1, VNI_MAX + 1, &hop.vni);
            in_tunnel = false;
        } else if (in_tunnel && g_str_has_prefix(word, "End.D")) {
            line->unwraps = true;
        } else if (g_str_equal(word, "nexthop")) {
            end_hop(line, &hop);
        } else if (g_str_equal(word, "from") || g_str_equal(word, "tos")) {
            line->is_selective = true;
        } else {
            hop.is_dead |= g_str_equal(word, "dead") || g_str_equal(word, "linkdown");
            hop.has_gateway |= g_str_equal(word, "via");
            hop.onlink |= g_str_equal(word, "onlink");
        }
    }
    end_hop(line, &hop);
}

static bool
join_group(GHashTable *objects, struct route_line *line, GError **error)
{
    char *rest = NULL;

    for (char *id = strtok_r(line->group, "/", &rest); id; id = strtok_r(NULL, "/", &rest)) {
        id[strcspn(id, ",")] = '\0';

        const struct route_line *member = g_hash_table_lookup(objects, id);

        if (!member || member->group) {
            return fail(error, ERROR_RETRY, "the next hop %.20s is not listed", id);
        }
        g_array_append_vals(line->hops, member->hops->data, member->hops->len);
    }
    return true;
}

/* struct route_line by id.  It borrows from 'text'. */
static GHashTable *
read_nexthops(char *text, GError **error)
{
    g_autoptr(GHashTable) objects = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, line_free);
    char *lines = NULL;

    for (char *row = strtok_r(text, "\n", &lines); row; row = strtok_r(NULL, "\n", &lines)) {
        char *rest = NULL;
        char *id = strtok_r(row, IP_SPACES, &rest) ? strtok_r(NULL, IP_SPACES, &rest) : NULL;

        if (id) {
            struct route_line *line = g_new0(struct route_line, 1);

            line->hops = g_array_new(FALSE, FALSE, sizeof(struct hop));
            read_words(line, &rest);
            g_hash_table_insert(objects, id, line);
        }
    }

    g_autoptr(GList) all = g_hash_table_get_values(objects);

    for (const GList *item = all; item; item = item->next) {
        struct route_line *line = item->data;

        if (line->group && !join_group(objects, line, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&objects);
}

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
    FOR_EACH_VALUE (struct hop, hop, hops) {
        struct kernel_link *link =
            hop->device ? g_hash_table_lookup(kernel->by_name, hop->device) : NULL;

        if (link) {
            link->has_link_local = true;
        }
    }
}

/* A VRF may have thousands of routes through its own gateways, and they all lead the same way. */
static bool
add_hop(struct kernel *kernel, struct kernel_route route, const struct hop *hop, GError **error)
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
    FOR_EACH_VALUE (struct hop, hop, hops) {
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
    g_autoptr(GArray) own_hops = g_array_new(FALSE, FALSE, sizeof(struct hop));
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
    read_words(&line, &rest);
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
    FOR_EACH_VALUE (struct hop, hop, source->hops) {
        if (!add_hop(kernel, route, hop, error)) {
            return false;
        }
    }
    return true;
}

bool
kernel_add_routes(struct kernel *kernel, char *const routes[2], char *nexthops, GError **error)
{
    g_autoptr(GHashTable) objects = read_nexthops(nexthops, error);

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

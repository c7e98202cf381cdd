#include "planes/ethernet/route_table.h"

#include "model/ip_link.h"
#include "planes/ethernet/kernel_routes.h"
#include "planes/ethernet/route_line.h"
#include "util/each.h"

struct route_table {
    GHashTable *routes;      /* A set of struct table_route. */
    GStringChunk *names;     /* Of VRFs and interfaces. */
    bool has_length[2][129]; /* For IPv4 and IPv6, whether some prefix is so long. */
};

static guint
hash_route(const void *data)
{
    const struct table_route *route = data;
    guint hash = g_str_hash(route->vrf) + (guint)route->prefix.length;

    for (int i = 0; i < route->prefix.network.bits / 8; i++) {
        hash = (hash * 257) + route->prefix.network.bytes[i];
    }
    return hash;
}

static gboolean
are_rivals(const void *first, const void *second)
{
    const struct table_route *a = first;
    const struct table_route *b = second;

    return a->prefix.length == b->prefix.length &&
           a->prefix.network.bits == b->prefix.network.bits &&
           memcmp(a->prefix.network.bytes, b->prefix.network.bytes,
                  sizeof a->prefix.network.bytes) == 0 &&
           g_str_equal(a->vrf, b->vrf);
}

static void
free_route(void *data)
{
    struct table_route *route = data;

    g_ptr_array_unref(route->ports);
    g_free(route);
}

/* Of the routes to one prefix, the kernel lists the one that it uses first. */
static void
keep(struct route_table *table, struct table_route route, const GArray *hops, bool drops)
{
    route.ports = g_ptr_array_new();
    FOR_EACH_VALUE (struct route_hop, hop, hops) {
        if (!drops && hop->device && !hop->is_dead) {
            g_ptr_array_add(route.ports, g_string_chunk_insert_const(table->names, hop->device));
            route.is_from_evpn |= hop->onlink;
        }
    }
    if ((!drops && !route.ports->len) || g_hash_table_contains(table->routes, &route)) {
        g_ptr_array_unref(route.ports);
        return;
    }
    table->has_length[ip_is_v6(route.prefix.network)][route.prefix.length] = true;
    g_hash_table_add(table->routes, g_memdup2(&route, sizeof route));
}

/* Other types of route, such as "local" and "broadcast", forward nothing and are left out. */
static void
add_route(struct route_table *table, const struct kernel *kernel, char *row, int bits,
          GHashTable *nexthops)
{
    g_autoptr(GArray) hops = g_array_new(FALSE, FALSE, sizeof(struct route_hop));
    struct route_line line = {.hops = hops};
    struct table_route route = {0};
    char *rest = NULL;
    char *word = strtok_r(row, IP_SPACES, &rest);
    bool drops = word && kernel_word_drops(word);

    if (drops) {
        word = strtok_r(NULL, IP_SPACES, &rest);
    }
    if (!word || !kernel_parse_prefix(word, bits, &route.prefix) ||
        (drops && !route.prefix.length)) {
        return;
    }
    route_line_read(&line, &rest);
    route.vrf = g_string_chunk_insert_const(table->names, kernel_name_table(kernel, line.table));

    const struct route_line *object =
        !hops->len && line.nexthop_id ? g_hash_table_lookup(nexthops, line.nexthop_id) : NULL;

    if (!line.is_selective) {
        keep(table, route, object ? object->hops : hops, drops);
    }
}

struct route_table *
route_table_new(const struct kernel *kernel, char *const routes[2], char *nexthops, GError **error)
{
    g_autoptr(GHashTable) objects = route_lines_read_nexthops(nexthops, error);

    if (!objects) {
        return NULL;
    }

    struct route_table *table = g_new0(struct route_table, 1);

    table->routes = g_hash_table_new_full(hash_route, are_rivals, free_route, NULL);
    table->names = g_string_chunk_new(1024);
    for (int family = 0; family < 2; family++) {
        char *lines = NULL;

        for (char *row = strtok_r(routes[family], "\n", &lines); row;
             row = strtok_r(NULL, "\n", &lines)) {
            add_route(table, kernel, row, family ? 128 : 32, objects);
        }
    }
    return table;
}

void
route_table_free(struct route_table *table)
{
    if (table) {
        g_hash_table_unref(table->routes);
        g_string_chunk_free(table->names);
        g_free(table);
    }
}

const struct table_route *
route_table_find(const struct route_table *table, const char *vrf, struct ip_address address)
{
    for (int length = address.bits; length >= 0; length--) {
        if (!table->has_length[ip_is_v6(address)][length]) {
            continue;
        }

        struct table_route key = {.vrf = vrf, .prefix = {ip_network(address, length), length}};
        const struct table_route *route = g_hash_table_lookup(table->routes, &key);

        if (route) {
            return route;
        }
    }
    return NULL;
}

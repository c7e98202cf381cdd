/* A switch's routes, to look up where it sends a packet.  Policy rules are not heeded.  No I/O. */
#pragma once

#include "planes/ethernet/kernel.h"

struct table_route {
    const char *vrf;
    struct ip_prefix prefix;
    GPtrArray *ports; /* The interfaces of its live next hops; none if it drops packets. */
    bool is_from_evpn;
};

typedef struct route_table route_table_t;

/* Takes what kernel_add_routes() takes, and edits the texts too. */
struct route_table *route_table_new(const struct kernel *kernel, char *const routes[2],
                                    char *nexthops, GError **error);
void route_table_free(struct route_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(route_table_t, route_table_free)

/* The route that a packet takes, or NULL.  A default route that drops it counts as none. */
const struct table_route *route_table_find(const struct route_table *table, const char *vrf,
                                           struct ip_address address);

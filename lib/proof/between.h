/* Whether packets get from some vertices to some others.  No I/O. */
#pragma once

#include "proof/path.h"

enum between_ways {
    WAYS_FABRIC,   /* The devices alone carry them. */
    WAYS_MACHINES, /* A tenant's VM or server may also pass them on. */
    WAYS_ALL,      /* So may the operator's VMs, and the networks that are not judged. */
};

/* The shortest path from an endpoint among 'sources' to one of 'targets' (both of struct vertex),
 * or NULL. One with a doubt, or one that ends at a segment, is given only if there is no other. */
struct path *between_find(const struct observation *observation, const GPtrArray *sources,
                          const GPtrArray *targets, enum between_ways ways);

/* The first segments that packets from 'sources' come to, as "VRF spx10100, PKey 0x0001"; empty if
 * they come to none. */
char *between_networks(const struct observation *observation, const GPtrArray *sources);

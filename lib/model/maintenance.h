/* A leaf, a port, a host or a rail plane where an engineer is at work. */
#pragma once

#include "model/wiring.h"

struct maintenance {
    int id;      /* Of its document. */
    int host_id; /* Or -1, and then either a leaf or a rail plane. */
    char *leaf;
    char *port; /* NULL for the whole leaf. */
    int rail_plane;

    /* NULL unless it is of a rail plane.  For the key of each port that was read since it began:
     * the selector of the tenant that had it, or 0 if it was parked.  No port is attached
     * meanwhile, so each is still as it was read, or parked. */
    GHashTable *confirmed;

    char *since;
    char *actor;
    char *reason;
};
typedef struct maintenance maintenance_t;

void maintenance_free(void *maintenance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(maintenance_t, maintenance_free)

/* Whether it covers a device of that host, so that no VM may start with it.  That of a rail plane
 * covers none.  'wire' is NULL for a GPU. */
bool maintenance_covers(const struct maintenance *maintenance, int host_id,
                        const struct wire *wire);

/* The first of 'all' that covers it, or NULL. */
const struct maintenance *maintenance_find(const GPtrArray *all, int host_id,
                                           const struct wire *wire);

/* Whether it is of the rail plane of 'wire', which is NULL or one of a host's 'wires'.  A NIC with
 * only one plane has no other to go on with, and is in no such maintenance. */
bool maintenance_is_of_plane(const struct maintenance *maintenance, const GPtrArray *wires,
                             const struct wire *wire);
const struct maintenance *maintenance_find_rail_plane(const GPtrArray *all, const GPtrArray *wires,
                                                      const struct wire *wire);

/* An empty table for 'confirmed'. */
GHashTable *maintenance_confirmed_new(void);

/* What a rail plane's has confirmed of the port, or -1. */
int maintenance_confirmed(const struct maintenance *maintenance, const struct wire *wire);

/* Whether by that the port is parked, or else in the network of 'selector'. */
bool maintenance_vouches(const struct maintenance *maintenance, const struct wire *wire,
                         int selector);

bool maintenance_same_place(const struct maintenance *a, const struct maintenance *b);

/* "host 3", "plane 1", "leaf 192.0.2.1" or "port 192.0.2.1 swp1". */
char *maintenance_place(const struct maintenance *maintenance);

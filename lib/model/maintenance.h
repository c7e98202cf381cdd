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

/* Whether it covers a device of that host.  'wire' is NULL for a GPU. */
bool maintenance_covers(const struct maintenance *maintenance, int host_id,
                        const struct wire *wire);
bool maintenance_same_place(const struct maintenance *a, const struct maintenance *b);

/* "host 3", "leaf 192.0.2.1" or "port 192.0.2.1 swp1". */
char *maintenance_place(const struct maintenance *maintenance);

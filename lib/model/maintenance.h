/* A leaf, a port or a host where an engineer is at work. */
#pragma once

#include "model/wiring.h"

struct maintenance {
    int id;      /* Of its document. */
    int host_id; /* Or -1, and then: */
    char *leaf;
    char *port; /* NULL for the whole leaf. */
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

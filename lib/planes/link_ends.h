/* Errors are counted where they are received, so a cable between two switches is read at both, and
 * shown once.  No I/O. */
#pragma once

#include "planes/link_survey.h"

/* Among what was not measured of a link. */
#define LINK_FAR_END "the far end"

struct link_cable {
    struct link_health *link; /* With what both ends show. */
    guint device;             /* The index of the first device that has it. */
};

/* A struct link_cable for each cable of 'devices', in their order.  Ends are matched by LLDP. Those
 * in the set 'stale', which may be NULL, add nothing to another device's cables. */
GArray *link_ends_join(const GPtrArray *devices, GHashTable *stale);

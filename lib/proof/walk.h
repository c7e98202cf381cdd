/* Following packets through an observation, nearest vertices first.  No I/O. */
#pragma once

#include "model/observation.h"

struct step {
    const struct vertex *vertex;
    const struct edge *edge;        /* By which it was reached; NULL where a packet begins. */
    const struct step *previous;    /* Or NULL. */
    const struct ip_prefix *prefix; /* The addresses that a packet can have come here for. */
    const char *doubt;              /* The first on the way, or NULL. */
    unsigned state;
};

typedef struct walk walk_t;

/* Only with 'with_unjudged' does it take edges that have EDGE_UNJUDGED. */
struct walk *walk_new(const struct observation *observation, bool with_unjudged);
void walk_free(struct walk *walk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(walk_t, walk_free)

/* Packets begin at 'vertex'.  'previous' is the step at which its machine received them, or NULL.
 */
void walk_start(struct walk *walk, const struct vertex *vertex, const struct step *previous);

/* NULL once all that the starts so far can reach has been given.  It lasts as long as the walk. */
const struct step *walk_next(struct walk *walk);

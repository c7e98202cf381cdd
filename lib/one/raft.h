/* With several front-ends, only the Raft leader's answers are sure to be current. */
#pragma once

#include "one/client.h"

#define TERM_SOLO (-1)

/* The host name of each server of the zone, none with a single front-end.  Sets *own to the index
 * of the one that answered. */
GPtrArray *one_zone_servers(struct one *one, int *own, GError **error);

/* Finds whether this oned is the only one of its zone.  It needs the right ADMIN on the zone. */
bool one_is_alone(struct one *one, bool *is_alone, GError **error);

/* Checks that this oned is alone, or is a leader whose term a majority of the zone shares, and
 * gives the term.  Else ERROR_NOT_LEADER.  It needs the right ADMIN on the zone. */
bool one_check_leader(struct one *one, int *term, GError **error);

/* With several front-ends, only the Raft leader's answers are sure to be current. */
#pragma once

#include "one/client.h"

#define TERM_SOLO (-1)

/* Checks that this oned is alone, or is a leader whose term a majority of the zone shares, and
 * gives the term.  Else ERROR_NOT_LEADER.  It needs the right ADMIN on the zone. */
bool one_check_leader(struct one *one, int *term, GError **error);

/* Only the leader's oned is believed, and only within one Raft term.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* As one_check_leader().  A host's read-only account may not ask, and has to trust its endpoint. */
bool leader_check(const struct sync *sync, deadline_t deadline, int *term, GError **error);

/* Notes in the round the term in which its oned leads. */
bool leader_note_term(struct round *round, GError **error);

/* Whether it still leads in that term.  Any thread may call. */
bool leader_check_term(struct round *round, GError **error);

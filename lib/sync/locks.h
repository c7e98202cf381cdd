/* Taking the locks of a round's hosts.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* Tries them side by side, for a second at a time, until the round has a host to work on or 'limit'
 * has passed.  So no round waits longer than that second with a lock in hand, and two cannot wait
 * for each other.  A host that it could not lock has a 'lock_error'. */
void locks_take(struct round *round, deadline_t limit);

/* Whether the host is not locked only because someone else has its lock. */
bool locks_is_taken(const struct round_host *member);

/* Each host that is not locked leaves the round with a finding, or stays as one that is out of
 * reach. */
void locks_give_up(struct round *round);

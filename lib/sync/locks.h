/* Taking the locks of a round's hosts.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* Waits 'seconds' in all, or with 0 until the round's deadline.  A host that is not locked by then
 * leaves the round, or stays as one that is out of reach.  Unless 'seconds' is 0, its hook's
 * request is marked to go alone. */
void locks_take(struct round *round, int seconds);

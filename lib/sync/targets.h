/* Reading what oned says of a round's hosts, and working out the wants.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* Gives each host of the round a target, or drops it with a finding. */
void targets_read(struct round *round);

/* Sets the snapshot and the wants of 'target' for its trigger.  Takes 'facts'.  The caller frees
 * the snapshot even after a failure. */
bool target_read(const struct round *round, int host_id, struct facts *facts, struct target *target,
                 GError **error);

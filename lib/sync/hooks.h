/* Carrying out what hooks have asked for, several in one round.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* 'errands' (struct errand) are for different hosts, by ascending id.  Each gets its status and its
 * findings.  If the round is 'shared', it waits only briefly for a host's lock, and an errand that
 * may have failed through another's fault is undone and marked to go alone. */
void errands_run(const struct sync *sync, const GPtrArray *errands, bool shared,
                 deadline_t deadline);

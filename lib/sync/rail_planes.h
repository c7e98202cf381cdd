/* What a round makes of the ports of a rail plane that is in maintenance.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* After the planes have run.  No hook waits for such a port's switch: what the maintenance has on
 * record of the port decides. */
void rail_planes_review(struct round *round, GPtrArray *report);

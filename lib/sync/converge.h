/* Running the planes of a round.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* Runs the planes side by side, and records what they changed.  In a round of whole hosts, a port
 * that shows a suspended tenant's network is parked, whatever was wanted for it. */
void converge_round(struct round *round);

/* The rest of what 'sync' does, once a period: unfinished changes, vNets, dead hosts, re-pinning
 * and the retries of refused boots.  Private to lib/watch. */
#pragma once

#include "watch/state.h"

void chores_start(struct watch *watch);

/* Telling a leak from the ordinary handing back of a port.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* Marks the findings that are left over, and records the other leaks that were repaired. */
void incidents_note(const struct round *round, GPtrArray *report);

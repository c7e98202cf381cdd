#pragma once

#include "cabling/plan.h"
#include "sync/sync.h"

/* Parks the ports that the plan gives up, unless 'force', and then writes the hosts' rows.  If one
 * port cannot be parked, nothing is written. */
bool cabling_apply(const struct sync *sync, const struct cabling_plan *plan, bool force,
                   GError **error);

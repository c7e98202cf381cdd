/* What sync has to know of VMs that are being given other devices.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* Marks the VMs that only feign to run, and notes in the target whether the one that is starting
 * has yet to get its devices. */
bool pinned_apply(const struct round *round, struct target *target, GError **error);

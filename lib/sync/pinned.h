/* What sync has to know of VMs that are being given other devices.  Private to lib/sync. */
#pragma once

#include "model/plane.h"
#include "one/client.h"

/* Marks the VMs that oned shows as running only while their devices are exchanged, and notes in the
 * target whether the one that is starting has yet to get its devices. */
bool pinned_apply(struct one *one, struct target *target, GError **error);

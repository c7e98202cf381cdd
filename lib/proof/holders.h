/* Who can send through each device of a host.  No I/O. */
#pragma once

#include "model/observation.h"
#include "model/snapshot.h"

/* Sets the holder of each of the host's devices. */
void holders_set(struct observation *observation, const struct snapshot *snapshot);

/* For a later snapshot of the same host.  A device that has changed hands meanwhile is then
 * nobody's, since the fabric was read at some time between the two. */
void holders_confirm(struct observation *observation, const struct snapshot *snapshot);

/* For a VM whose owner has no tenant that is known to be the VM's. */
struct holder holder_without_tenant(int vm_id, int uid);

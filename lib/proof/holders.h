/* Who can send through each device of a host.  No I/O. */
#pragma once

#include "model/observation.h"
#include "model/snapshot.h"

/* Puts the holder of each of the host's devices into the observation's readings. */
void holders_keep(struct observation *observation, const struct snapshot *snapshot);

/* Gives the host's devices the holders that were kept, if any were. */
void holders_set(struct observation *observation, const struct host *host);

/* For a later snapshot of the same host.  A device that has changed hands meanwhile is then
 * nobody's, since the fabric was read at some time between the two. */
void holders_confirm(struct observation *observation, const struct snapshot *snapshot);

/* For a VM whose owner has no tenant that is known to be the VM's. */
struct holder holder_without_tenant(int vm_id, int uid);

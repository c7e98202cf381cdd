/* Where the VMs' virtual NICs are, by what oned says of them.  No I/O. */
#pragma once

#include "model/observation.h"
#include "util/settings.h"

/* Adds each of 'nics' (struct nic) as an endpoint, and the tenants' vNets, bridges and VLAN tags as
 * segments.  To be called after the hosts' holders are set, and before the leaves are observed. */
void leases_observe(struct observation *observation, const struct settings *settings,
                    const GPtrArray *nics, const GPtrArray *vnets);

/* The edits for access and trunk ports, and for tenants' VLANs.  No I/O. */
#pragma once

#include "planes/ethernet/patch.h"
#include "planes/ethernet/port.h"

/* Adds the edits for such a port.  Returns false if it is to be parked. */
bool vlan_add_port(struct patch *patch, const struct tree *tree, const struct port *port);

/* Drops each tenant's VLAN that no port has once the patch is applied. */
void vlan_drop_unused(struct patch *patch, const struct tree *tree, const GPtrArray *changing);

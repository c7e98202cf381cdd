/* North-south: tenants' VLANs on a leaf's bridge, and its wired access and trunk ports.  No I/O. */
#pragma once

#include "planes/ethernet/bridge.h"
#include "planes/ethernet/patch.h"

/* The part of port_judge() for such a port. */
void vlan_judge(const struct port *port, const struct tree *tree, struct finding *finding);

/* Adds the edits for such a port.  Returns false if it is to be parked. */
bool vlan_add_port(struct patch *patch, const struct tree *tree, const struct port *port);

/* Drops each tenant's VLAN that no port has once the patch is applied. */
void vlan_drop_unused(struct patch *patch, const struct tree *tree, const GPtrArray *changing);

/* Names the operator's VLANs that such a port has and keeps.  One with a VNI has the same name on
 * every leaf. */
GPtrArray *vlan_operators_segments(const struct tree *tree, const struct port *port);

/* Adds to two sets of numbers all VLANs and VNIs that the leaf uses. */
void vlan_collect_numbers(const struct tree *tree, GHashTable *vlans, GHashTable *vnis);

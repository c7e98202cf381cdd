/* North-south: tenants' VLANs on a leaf's bridge, and its wired access and trunk ports.  No I/O. */
#pragma once

#include "ethernet/patch.h"

#define VLAN_BRIDGE "bridge/domain/br_default"

/* The part of port_judge() for such a port. */
void vlan_judge(const struct port *port, const struct tree *tree, struct finding *finding);

/* Adds the edits for such a port.  Returns false if it is to be parked. */
bool vlan_add_port(struct patch *patch, const struct tree *tree, const struct port *port);

/* Drops each tenant's VLAN that no port has once the patch is applied. */
void vlan_drop_unused(struct patch *patch, const struct tree *tree, const GPtrArray *changing);

/* The tenant whose VLAN this is on that leaf, or NULL. */
const struct tenant *vlan_tenant(const struct tree *tree, int vlan);

/* The VLAN ids in an interface's list or access, as a set of pointers.  Empty if it has neither. */
GHashTable *vlan_ids_of(const json_t *interface);

/* Adds to two such sets all VLANs and VNIs that the leaf uses. */
void vlan_collect_numbers(const struct tree *tree, GHashTable *vlans, GHashTable *vnis);

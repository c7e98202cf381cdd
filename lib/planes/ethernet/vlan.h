/* North-south: which VLANs a wired access or trunk port is to carry.  No I/O. */
#pragma once

#include "planes/ethernet/bridge.h"
#include "planes/ethernet/port.h"

/* The tenants whose VLANs the port is to have.  A hypervisor's trunk serves every tenant, unless
 * the host is one's alone. */
GPtrArray *vlan_wanted_tenants(const struct port *port);

/* The port with the VLANs of 'tenants', which may be NULL.  The operator's VLANs on a trunk stay.
 * With an empty list it is to be parked. */
struct bridge_port vlan_wanted_port(const struct tree *tree, const struct port *port,
                                    const GPtrArray *tenants);

/* Names the operator's VLANs that such a port has and keeps.  One with a VNI has the same name on
 * every leaf. */
GPtrArray *vlan_operators_segments(const struct tree *tree, const struct port *port);

/* Adds to two sets of numbers all VLANs and VNIs that the leaf uses. */
void vlan_collect_numbers(const struct tree *tree, GHashTable *vlans, GHashTable *vnis);

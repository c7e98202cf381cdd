/* Where a leaf's kernel sends packets, as vertices and edges of an observation.  No I/O. */
#pragma once

#include "planes/ethernet/kernel.h"
#include "planes/ethernet/tree.h"

/* Returns the number of the leaf's ports.  'tree' gives only names and ACLs.  No packet passes one
 * of 'isolating_acls'. */
int forwarding_add(struct observation *observation, const char *address,
                   const struct kernel *kernel, const struct tree *tree, char **isolating_acls);

/* A VNI is one vertex for all leaves. */
struct vertex *forwarding_vni(struct observation *observation, int vni);

/* The routing table of a VRF. */
struct vertex *forwarding_table(struct observation *observation, const char *address,
                                const char *name);

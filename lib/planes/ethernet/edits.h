/* What must be set and unset on a leaf so that its ports are as wanted.  No I/O. */
#pragma once

#include "planes/ethernet/patch.h"
#include "planes/ethernet/port.h"

/* 'ports' are those to change.  A tenant's VRF that ends up unused is dropped if these ports
 * leave it, or if its VNI is one of 'tenants', which may be NULL. */
struct patch *edits_for_ports(const struct tree *tree, const GPtrArray *ports,
                              const GPtrArray *tenants, const json_t *fragment);

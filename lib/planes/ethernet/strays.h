/* What else is on a leaf, beside the ports that it was asked about.  No I/O. */
#pragma once

#include "planes/ethernet/leaf.h"

/* Adds a finding for each of the operator's VRFs, and for each interface that is in a tenant's VRF
 * though no host is wired to it. */
void strays_report(const struct leaf *leaf, const struct tree *tree, const json_t *fragment,
                   GHashTable *cloud_wiring);

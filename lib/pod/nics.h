/* The NICs that each host of a pod has. */
#pragma once

#include "pod/shape.h"

/* Sets the address of each NIC's first function, and appends to 'interfaces' the name of each
 * function.  ERROR_USAGE. */
bool pod_nics_read(const struct pod_values *values, const struct pod_shape *shape,
                   pci_address_t addresses[POD_MAX_RAILS], GPtrArray *interfaces, GError **error);

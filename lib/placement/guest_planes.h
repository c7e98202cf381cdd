/* A guest is not told the address of a function that it gets parked, so that it uses only the other
 * rail planes. */
#pragma once

#include "placement/site.h"

/* Empties those addresses in 'values', which are the changes to the VM's context.  A running VM
 * keeps an address that it has. */
bool guest_planes_withhold(const struct placer *placer, const struct host *host,
                           const struct vm_needs *needs, GHashTable *values, GError **error);

/* The ids (int) of the running VMs on 'hosts' that lack an address whose plane is in service.  VMs
 * that cannot be read are left out. */
GArray *guest_planes_list_untold(const struct placer *placer, const GPtrArray *hosts,
                                 GError **error);

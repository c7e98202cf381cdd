/* Giving a tenant whole servers or single devices, and taking them back. */
#pragma once

#include "tenant/change.h"

/* 'devices' lists PCI addresses, GUIDs or leaf ports of each of 'hosts'; NULL or "all" is the whole
 * host.  "HOST/" before one limits it to that host.  Both only edit 'tenant', a copy. */
bool assign_add(const struct tenancy *tenancy, struct tenant *tenant, const GPtrArray *hosts,
                const char *devices, GError **error);
/* How many GPUs it is assigned.  On a server, a port to the GPU fabric stands for one. */
int assign_count_gpus(const struct tenant *tenant, const GPtrArray *hosts);
bool assign_remove(struct tenant *tenant, const GPtrArray *hosts, const char *devices,
                   GError **error);

/* Giving a tenant whole servers or single devices, and taking them back. */
#pragma once

#include "tenant/tenancy.h"

/* 'devices' lists PCI addresses, GUIDs or leaf ports of each of 'hosts'; NULL or "all" is the whole
 * host.  "HOST/" before one limits it to that host.  Both only edit 'tenant', a copy. */
bool assign_add(const struct tenancy *tenancy, struct tenant *tenant, const GPtrArray *hosts,
                const char *devices, GError **error);
/* How many GPUs it is assigned.  On a server, a port to the GPU fabric stands for one. */
int assign_count_gpus(const struct tenant *tenant, const GPtrArray *hosts);
bool assign_remove(struct tenant *tenant, const GPtrArray *hosts, const char *devices,
                   GError **error);

/* A host that was deleted in OpenNebula took its wiring with it, and may have left its ports open.
 * Adds an unknown for each that the tenant is still assigned.  'hosts' are all that exist. */
void assign_report_deleted_hosts(const struct tenant *tenant, const GPtrArray *hosts,
                                 GPtrArray *report);

/* Removes the assignments of those of 'ids' that are such hosts.  Returns how many hosts. */
guint assign_remove_deleted_hosts(struct tenant *tenant, const GPtrArray *hosts, char **ids);

/* Giving a tenant whole servers or single devices, and taking them back. */
#pragma once

#include "tenant/change.h"

/* 'devices' lists PCI addresses, GUIDs or leaf ports of each of 'hosts'; NULL is the whole host.
 * Both only edit 'tenant', a copy. */
bool assign_add(const struct tenancy *tenancy, struct tenant *tenant, const GPtrArray *hosts,
                const char *devices, GError **error);
bool assign_remove(struct tenant *tenant, const GPtrArray *hosts, const char *devices,
                   GError **error);

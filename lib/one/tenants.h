/* Tenants, as documents in oned. */
#pragma once

#include "model/tenant.h"
#include "one/client.h"

#define TENANT_NAME_PATTERN "[A-Za-z0-9][A-Za-z0-9._-]{0,62}"

/* struct tenant, oldest first.  Of two with one name or one VNI only the older is a tenant. */
GPtrArray *one_read_tenants(struct one *one, GError **error);

/* Adds the names in tenant->vrfs to those of its document. */
bool one_store_vrfs(struct one *one, const struct tenant *tenant, GError **error);

/* Returns the id of the new document, or -1. */
int one_store_tenant(struct one *one, const struct tenant *tenant, GError **error);

/* Tenants, as documents in oned.  docs/architecture.md has their formats. */
#pragma once

#include "model/tenant.h"
#include "one/client.h"

/* struct tenant, oldest first.  Of two that share a name or a number only the older is a tenant. */
GPtrArray *one_read_tenants(struct one *one, GError **error);

/* Returns the id of the new document, or -1. */
int one_store_tenant(struct one *one, const struct tenant *tenant, GError **error);
bool one_update_tenant(struct one *one, const struct tenant *tenant, GError **error);

/* Deletes its document, and leaves a record of the numbers that it had. */
bool one_delete_tenant(struct one *one, const struct tenant *tenant, GError **error);

/* Those records (struct tenant), oldest first. */
GPtrArray *one_read_deleted_tenants(struct one *one, GError **error);

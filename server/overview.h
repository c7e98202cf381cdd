/* The cloud as oned describes it, with the last verify's verdicts: all that the API shows of hosts
 * and tenants.  It asks no device and takes no lock. */
#pragma once

#include "call.h"

/* {"hosts", "tenants", "pools"}, as openapi.json describes those.  It is shared. */
json_t *overview_get(const struct server *server, GError **error);

/* The tenant of that name.  One that the user may not see is not found. */
const json_t *overview_tenant(const struct call *call, const json_t *overview, const char *name,
                              GError **error);

/* The same with its devices, as openapi.json's TenantDetail. */
json_t *overview_tenant_detail(const struct call *call, const char *name, GError **error);

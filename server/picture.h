/* The cloud as oned describes it, with the last verify's verdicts: all that the API shows of hosts
 * and tenants.  It asks no device and takes no lock. */
#pragma once

#include "server.h"

/* {"hosts", "tenants", "pools"}, as openapi.json describes those, and in "unknown" that list for
 * each tenant's name.  It is shared. */
json_t *picture_get(const struct server *server, GError **error);

/* The tenant that the request names.  One that the user may not see is not found. */
const json_t *picture_tenant(const struct call *call, const json_t *picture, const char *name,
                             GError **error);

/* The object in the array whose "name" is that, or NULL. */
json_t *picture_named(const json_t *array, const char *name);

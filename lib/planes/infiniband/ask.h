/* What a fabric says of itself, for the daemon. */
#pragma once

#include "planes/infiniband/fabrics.h"
#include "util/json.h"
#include "util/settings.h"

/* {"name", "backend", "url", "clusters", "status", "detail"}.  'detail' may be NULL. */
json_t *ib_describe(const struct fabric *fabric, const char *status, const char *detail);

/* The same as the fabric answers now.  If it does, there are also "links", which tells for each
 * GUID whether its port is active, and "pkeys".  Asking renews a token when that is due. */
json_t *ib_ask(const struct settings *settings, const struct fabric *fabric);

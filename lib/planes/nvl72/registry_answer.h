/* What a domain says of itself, in the form of planes/registry.h. */
#pragma once

#include "planes/nvl72/nmxc.h"
#include "util/settings.h"

#define NVL_BACKEND "nmxc"

/* 'detail' may be NULL. */
json_t *nvl_describe(const struct nvl_domain *domain, const char *status, const char *detail);

/* Says so if a further tenant with the usual budget of multicast groups does not fit; or NULL. */
char *nvl_describe_fullness(const struct settings *settings, const struct nmxc_state *state);

/* With "links", by what was read. */
json_t *nvl_describe_state(const struct settings *settings, const struct nvl_domain *domain,
                           const struct nmxc_state *state);

/* Asks it now.  With an answer there is also "domain_uuid"; and if 'tenants' is not NULL,
 * "partitions" and "devices". */
json_t *nvl_ask(const struct settings *settings, const struct nvl_domain *domain,
                const GPtrArray *tenants);

/* A tenant with its devices: 'tenant show' by what the daemon knows, without asking a host. */
#pragma once

#include "cloud_state.h"

/* As openapi.json's TenantDetail.  'tenant' is one of the state's. */
json_t *tenant_detail(const struct cloud_state *state, const struct tenant *tenant);

/* A host as the API shows it. */
#pragma once

#include "cloud_state.h"

/* As openapi.json's Host. */
json_t *host_view(const struct cloud_state *state, const struct host *host);

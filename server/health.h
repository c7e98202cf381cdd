/* Whether the daemon, the cloud and its isolation are well. */
#pragma once

#include "call.h"

/* The verdicts that are counted.  Ends with NULL. */
extern const char *const health_verdicts[];

/* As openapi.json's Health.  Without an overview, 'no_overview' says why. */
json_t *health_assess(const json_t *round, const json_t *overview, const GError *no_overview);

handler_fn health_live, health_ready, health_report;

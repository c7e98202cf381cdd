/* Health, for Prometheus. */
#pragma once

#include "call.h"

/* Only the second names tenants, so only the first may be public. */
handler_fn metrics_report, metrics_of_tenants;

/* The mode that a host last reported. */
#pragma once

#include "model/facts.h"
#include "model/host.h"

/* False for a host that has reported no mode yet. */
static inline bool
host_enforces(const struct host *host)
{
    return g_strcmp0(host->reported.mode, mode_name(MODE_ENFORCE)) == 0;
}

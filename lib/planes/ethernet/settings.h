/* The Ethernet plane's keys in onefabric.conf.  docs/configuration.md explains them. */
#pragma once

#include "util/settings.h"

struct ethernet_config {
    int rail_prefix;
    int plane_prefix;
};

/* The other keys are still members of struct settings. */
static inline const struct settings *
ethernet_config(const struct settings *settings)
{
    return settings;
}

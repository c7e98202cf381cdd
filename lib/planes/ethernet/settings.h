/* The Ethernet plane's keys in onefabric.conf.  docs/configuration.md explains them. */
#pragma once

#include "util/settings.h"

struct ethernet_config {
    int rail_prefix;
    int plane_prefix;
};

const struct ethernet_config *ethernet_config(const struct settings *settings);

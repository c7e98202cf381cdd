/* The NVL72 plane's keys in onefabric.conf, and its domains. */
#pragma once

#include "planes/nvl72/domains.h"
#include "util/settings.h"

struct nvl72_config {
    char *nvlink_partition_pool;
    char *nvlink_multicast_groups;
    GPtrArray *domains; /* struct nvl_domain */
};

const struct nvl72_config *nvl72_config(const struct settings *settings);

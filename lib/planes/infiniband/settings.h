/* The InfiniBand plane's keys in onefabric.conf, and its fabrics. */
#pragma once

#include "planes/infiniband/fabrics.h"
#include "util/settings.h"

struct infiniband_config {
    char *pkey_pool;
    GPtrArray *fabrics; /* struct fabric */
};

const struct infiniband_config *infiniband_config(const struct settings *settings);

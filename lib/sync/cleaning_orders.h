/* An operator's orders about the cleaning of devices between tenants. */
#pragma once

#include "sync/sync.h"

struct cleaning_order {
    const GArray *devices; /* Any function of each.  If it is empty, those that are held back. */
    bool all;              /* Every device that is idle, whether or not it has a record. */
    const char *reason;    /* If set, they are released without a run. */
};

/* Returns a finding for each device, and for each host that has failed. */
GPtrArray *cleaning_order_give(const struct sync *sync, const GPtrArray *hosts,
                               const struct cleaning_order *order);

/* The tenants and the hosts, read under the lock that every change of a tenant holds. */
#pragma once

#include "sync/sync.h"

struct tenancy {
    struct sync sync;
    int lock;
    GPtrArray *hosts; /* All of them. */
    GPtrArray *tenants;
    GPtrArray *outcome; /* A report: what was changed on the devices, and what a VM was denied. */
};
typedef struct tenancy tenancy_t;

/* Waits for other changes of tenants, and then reads oned.  'sync' is copied. */
struct tenancy *tenancy_open(const struct sync *sync, GError **error);
void tenancy_close(struct tenancy *tenancy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tenancy_t, tenancy_close)

/* One that does not exist is ERROR_USAGE. */
const struct tenant *tenancy_find(const GPtrArray *tenants, const char *name, GError **error);

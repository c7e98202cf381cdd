/* Turning what an operator asks for into a new tenant, or a revised one. */
#pragma once

#include "tenant/change.h"
#include "tenant/store.h"

struct tenant_request {
    const char *name;
    const char *vnet;  /* An id or a name, as is 'owner'; NULL to make one. */
    const char *owner; /* NULL to keep it, as for the rest. */
    bool owner_is_group;
    const char *planes;
    const char *membership;
    const char *mtu;
    const char *rate;
    const char *service_level;
    const char *ipoib;
    const char *multicast_groups;
    const char *description;
    const char *max_gpus;
};

/* Repeating a request succeeds, with *created false.  It fails if the tenant exists and does not
 * meet all that was asked. */
struct tenant *tenant_create(const struct sync *sync, const struct tenant_request *request,
                             bool *created, GError **error);

/* Edits 'tenant', a copy, and finds it numbers on the planes that are new to it. */
bool tenant_revise(const struct tenancy *tenancy, struct tenant *tenant,
                   const struct tenant_request *request, GError **error);

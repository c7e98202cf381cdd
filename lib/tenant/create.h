#pragma once

#include "model/tenant.h"
#include "one/client.h"

struct tenant_request {
    const char *name;
    const char *vnet; /* An id or a name, as is 'owner'. */
    const char *owner;
    bool owner_is_group;
};

/* Stores the tenant and sets its id, unless its name or VNI is another's. */
bool tenant_store(struct one *one, struct tenant *tenant, bool *created, GError **error);

/* Gives the vNet's SPX_VNI to the owner.  Repeating a request succeeds, with *created false. */
struct tenant *tenant_create(struct one *one, const struct tenant_request *request, bool *created,
                             GError **error);

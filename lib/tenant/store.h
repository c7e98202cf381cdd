/* A new tenant's document, without a lock. */
#pragma once

#include "model/tenant.h"
#include "one/client.h"

/* Stores the tenant and sets its id, unless its name or VNI is another's.  *created is false if an
 * equal one was there. */
bool tenant_store(struct one *one, struct tenant *tenant, bool *created, GError **error);

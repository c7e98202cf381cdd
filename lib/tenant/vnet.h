/* A tenant's vNet.  Each of these can be repeated after it was cut short. */
#pragma once

#include "model/tenant.h"
#include "one/client.h"
#include "util/settings.h"

/* Makes it if it is ours to make, noting its id in the tenant's document, and gives it the
 * tenant's VNI and owner. */
bool vnet_provide(const struct settings *settings, struct one *one, struct tenant *tenant,
                  GError **error);

/* Deletes it if we made it, and else takes back the VNI that we gave it. */
bool vnet_withdraw(struct one *one, const struct tenant *tenant, GError **error);

/* Fails if a VM has a lease in it. */
bool vnet_check_unused(struct one *one, const struct tenant *tenant, GError **error);

/* Changing a tenant on all planes at once.  The document is written first and marked pending, so
 * that whoever comes after a crash knows where to go; a failure puts the old one back,
 * unless the change takes access away. */
#pragma once

#include "tenant/tenancy.h"

/* Makes 'after' of 'before', which is NULL for a new tenant.  after->pending stays set if a part is
 * left to 'sync'.  Only 'hosts' are looked at, or with NULL all that may be concerned. */
bool tenancy_change(struct tenancy *tenancy, const struct tenant *before, struct tenant *after,
                    const GPtrArray *hosts, GError **error);

/* The same where 'after' is to be without some of 'hosts', whether or not 'before' had them. */
bool tenancy_release(struct tenancy *tenancy, const struct tenant *before, struct tenant *after,
                     const GPtrArray *hosts, GError **error);

/* Fails while a VM uses the tenant. */
bool tenancy_check_unused(const struct tenancy *tenancy, const struct tenant *tenant,
                          GError **error);

/* Carries each pending change through, with a finding for each. */
void tenancy_finish_all(const struct sync *sync, GPtrArray *report);

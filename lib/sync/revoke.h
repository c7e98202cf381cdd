/* Taking a suspended tenant's ports away by what the devices show.  Who holds a port may be beyond
 * reading, and an operator's order must not wait for that. */
#pragma once

#include "model/plane.h"

/* Looks in 'report' for ports that were left in such a network.  If there are any, it takes their
 * findings out, narrows 'targets' to parking them, and returns true. */
bool revoke_select(const GPtrArray *targets, const GPtrArray *tenants, GPtrArray *report);

/* Takes 'results', the findings of that parking. */
void revoke_add_results(GPtrArray *report, GPtrArray *results);

/* Orders one port out of the suspended tenant's network.  False if that is its order already. */
bool revoke_want(struct want *want, const struct tenant *tenant);

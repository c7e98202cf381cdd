/* Giving the PKeys that an operator made to tenants, with every member kept as it is. */
#pragma once

#include "tenant/adopt.h"
#include "tenant/change.h"

/* A row for each PKey of the fabrics, as adopt_plan() gives them but with "pkey", "index0" and
 * "assign" in place of "vni", "vrfs" and "vnet". */
json_t *pkeys_plan(const struct sync *sync, const struct attribution *attribution, GError **error);

/* Stores a row whose action is "adopt", and changes no fabric. */
bool pkeys_apply(const struct sync *sync, const json_t *row, GError **error);

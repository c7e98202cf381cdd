/* Compares the GPUs' rows with what their domains list.  See struct plane. */
#pragma once

#include "model/plane.h"

bool nvl_can_discover(const struct discovery *discovery);
json_t *nvl_discover(const struct discovery *discovery, GPtrArray *columns);

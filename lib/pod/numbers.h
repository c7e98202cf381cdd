/* The switches' addresses and AS numbers. */
#pragma once

#include "pod/rail_range.h"

/* The first of each, in host order. */
struct pod_numbers {
    uint32_t management;
    uint32_t loopbacks[POD_ROLES];
    uint32_t asns[POD_ROLES];
};

/* A range that is too small for the final size, or overlaps another, is ERROR_USAGE. */
bool pod_numbers_read(const struct pod_conf *conf, const struct pod_shape *shape,
                      const struct pod_rail_range *rails, struct pod_numbers *numbers,
                      GError **error);

/* Numbers a switch that has its role.  'index' counts the final size's switches of that role. */
void pod_numbers_give(const struct pod_numbers *numbers, const struct pod_shape *shape, int index,
                      struct pod_switch *device);

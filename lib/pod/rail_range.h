/* The addresses of the hosts' NICs. */
#pragma once

#include "pod/shape.h"

/* Where each number stands in an IPv4 address, or in the first half of an IPv6 one.  The others are
 * shifts. */
struct pod_rail_range {
    bool is_ipv6;
    uint64_t base;
    int rail_plane, rail, pod, unit, host;
};

/* NVIDIA's formula if the range has room for it, and else as few bits as the final size needs. */
bool pod_rail_range_read(const struct pod_values *values, const struct pod_shape *shape,
                         struct pod_rail_range *range, GError **error);

/* 'slot' is the host's place in the list of hosts. */
struct ip_address pod_rail_address(const struct pod_rail_range *range,
                                   const struct pod_shape *shape, int slot, int rail,
                                   int rail_plane);

/* The length of the prefix that ends at a shift. */
int pod_rail_prefix_length(const struct pod_rail_range *range, int shift);

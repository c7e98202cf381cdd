/* Why a switch has no usable route, as far as the configurations show it.  No I/O. */
#pragma once

#include "planes/ethernet/pod_report.h"

/* Reports a VTEP that the leaf does not have as an address, or that an earlier leaf has too. */
void pod_blame_vtep(const struct pod_scene *scene, struct pod_report *report,
                    struct checked_switch *leaf);

/* Reports a route that takes the packets for 'whom' and does not deliver them. */
void pod_blame_route(struct pod_report *report, const struct checked_switch *device,
                     const char *check, const struct table_route *route, const char *whom);

/* For when 'device' has no route to the VTEP of 'leaf'.  Each returns whether it has reported a
 * cause: the first one that is certain, the second the route maps that stand in the way. */
bool pod_blame_origin(const struct pod_scene *scene, struct pod_report *report,
                      struct checked_switch *device, struct checked_switch *leaf);
bool pod_blame_route_maps(struct pod_report *report, struct checked_switch *device,
                          struct checked_switch *leaf, struct ip_address vtep);

/* A kernel's routes and rules, from iproute2's text: its JSON for a route with a VNI repeats keys.
 * No I/O. */
#pragma once

#include "planes/ethernet/kernel.h"

/* For a kernel that has its links.  'routes' and 'rules' have the output for IPv4, then that for
 * IPv6.  All texts are edited.  ERROR_RETRY says that the parts do not fit together, as when the
 * leaf has changed between them. */
bool kernel_add_routes(struct kernel *kernel, char *const routes[2], char *nexthops,
                       GError **error);
void kernel_add_rules(struct kernel *kernel, char *const rules[2]);

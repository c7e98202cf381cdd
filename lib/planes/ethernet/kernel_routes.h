/* A kernel's routes, from iproute2's text: its JSON for a route with a VNI repeats keys.
 * No I/O. */
#pragma once

#include "planes/ethernet/kernel.h"

/* For a kernel that has its links.  'routes' has the output for IPv4, then that for
 * IPv6.  All texts are edited.  ERROR_RETRY says that the parts do not fit together, as when the
 * leaf has changed between them. */
bool kernel_add_routes(struct kernel *kernel, char *const routes[2], char *nexthops,
                       GError **error);

/* "default", an address or a prefix, of the family that has so many bits.  The text is edited. */
bool kernel_parse_prefix(char *text, int bits, struct ip_prefix *prefix);

/* The VRF that has the table, or else the table's own name.  iproute2 gives a table's name if it
 * knows one, and calls the default VRF's "main", or leaves it out. */
const char *kernel_name_table(const struct kernel *kernel, const char *table);

/* Whether a route or a rule of that type ends a lookup, and forwards nothing. */
bool kernel_word_drops(const char *word);

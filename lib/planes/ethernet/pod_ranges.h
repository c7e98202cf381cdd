/* Short spellings of a set of ports.  'names' has them as its keys, and may have other names too.
 */
#pragma once

#include "util/json.h"

/* "swp1s0-1,swp2s0-1", as a switch writes it in its own configuration. */
char *port_ranges_to_type(const json_t *names);

/* "swp1-2s0-1". */
char *port_ranges_to_read(const json_t *names);

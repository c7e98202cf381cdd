/* The switches above the leaves.  No wiring names them, so a key in onefabric.conf does. */
#pragma once

#include "util/settings.h"

#define SPINES_KEY "spines"

/* The pod.conf that is meant by its own path, or by that of its directory. */
char *plan_file_of(const char *path);

/* Their addresses, each once; those of a plan in its order.  An item of the key that is wrong is
 * ERROR_USAGE, and leaves out only its own switches. */
GPtrArray *spines_list(const struct settings *settings, GError **error);

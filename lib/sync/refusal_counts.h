/* How many refused boots this front-end has recorded.  The hooks and the commands count, and the
 * daemon reports. */
#pragma once

#include "model/cause.h"
#include "util/json.h"

bool refusal_counts_add(enum refusal_cause cause, GError **error);

/* By the causes' names.  A file that is lost or damaged counts from 0, as a counter may. */
json_t *refusal_counts_read(void);

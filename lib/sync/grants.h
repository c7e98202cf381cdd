/* Keeps a host's record of grants in step with its ports.  Private to lib/sync. */
#pragma once

#include "model/plane.h"

/* Records what is about to be attached.  If that fails, those wants are left as they are. */
void grants_before_change(struct target *target, deadline_t deadline, GPtrArray *report);

/* Records what was parked. */
void grants_after_change(struct target *target, deadline_t deadline, GPtrArray *report);

/* The last check before a plane writes to a device.  Private to lib/sync. */
#pragma once

#include "model/plane.h"

/* As 'confirm' of struct plane_run, for the run of a round. */
bool confirm_target(const struct plane_run *run, const struct target *target, GError **error);

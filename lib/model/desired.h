/* The desired state of a host's fabric devices: a pure function of a snapshot. */
#pragma once

#include "model/want.h"
#include "util/settings.h"

/* One struct want for each fabric device.  They point into 'snapshot'. */
GPtrArray *desired_state(const struct snapshot *snapshot, struct trigger trigger,
                         const struct settings *settings);

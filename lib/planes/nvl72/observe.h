/* What the domains' partitions connect, for the proof. */
#pragma once

#include "model/observation.h"
#include "planes/nvl72/reading.h"

/* Takes 'reading', which was begun at 'began' by the monotonic clock. */
void nvl_keep_reading(struct readings *readings, struct nvl_reading *reading, gint64 began);

/* See struct plane. */
void nvl_observe(const struct settings *settings, const GPtrArray *hosts,
                 struct observation *observation);

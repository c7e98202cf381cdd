/* Which partitions to deactivate and activate.  No I/O. */
#pragma once

#include "model/plane.h"
#include "planes/nvswitch/board.h"

#define ROUTES_DEVICE "NVLink routes"

struct partition_change {
    int id;
    bool activate;
    modules_t modules;
    struct finding *finding; /* In the report. */
};

/* Adds the findings to 'report' and returns the struct partition_change that would mend them,
 * deactivations first.  GPUs that need none are marked settled. */
GArray *partition_plan(const struct board *board, const struct target *target,
                       enum activation activation, GPtrArray *report);

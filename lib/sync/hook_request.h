/* What one hook asks for, and what comes of it.  Private to lib/sync. */
#pragma once

#include "model/report.h"

struct hook_request {
    struct host *host;
    struct trigger trigger;
    const char *actor;
    GPtrArray *report;
    enum exit_status status;
    bool must_go_alone; /* It is still to be done, in a round of its own. */
};

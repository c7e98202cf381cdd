/* Rounds over whole hosts, some at a time.  A host that someone else has locked is left to a later
 * round, and a host or a device that has used up its time is not asked again.  Private to lib/sync.
 */
#pragma once

#include "sync/round.h"

struct pass {
    const struct sync *sync;
    enum access access;
    int lock_seconds; /* How long a locked host is waited for; 0 for sync_timeout. */
    GPtrArray *report;
    const GPtrArray *earlier; /* If set, findings whose silent hosts and devices count as away. */

    /* Called for each round, once it has begun. */
    void (*run)(struct round *, void *context);

    /* If set, a device that is not ready soon gets its full time after the last round.  If it is
     * ready then, this is called, and all rounds are run again. */
    void (*start_over)(GPtrArray *report, void *context);
    void *context;
};

void pass_run(const struct pass *pass, const GPtrArray *hosts);

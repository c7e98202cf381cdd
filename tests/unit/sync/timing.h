/* A clock for tests of who waits for whom.  Work that the library does side by side is done in
 * turn, each item from the same time on, and so takes as long as its slowest item. */
#pragma once

#include <stdbool.h>

/* To be called once the cloud has started. */
void timing_start(void);

/* Counts from 0 again. */
void timing_reset(void);
int timing_seconds(void);

/* Calls 'action' once, from the first sleep that ends at or after that second. */
void timing_at(int second, void (*action)(void));

/* Runs 'meanwhile' while the programs under way stand still and renew no lease. */
void timing_freeze(void (*meanwhile)(void));

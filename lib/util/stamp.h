/* The time of a record that stays on this machine.  It is noted by the monotonic clock too, in the
 * record's member "clock", so that setting the real clock does not change the record's age. */
#pragma once

#include "util/json.h"

/* The age of a record that is NULL or has no time, or whose time is in the future. */
#define STAMP_VERY_OLD G_MAXINT

/* Also sets the member 'key', unless that is NULL, to the seconds since 1970. */
void stamp_set(json_t *record, const char *key);

/* In seconds.  A record of an earlier release, or from before the last reboot, goes by 'key'. */
int stamp_age(const json_t *record, const char *key);

/* Whether the clock is known to have been set since, by more than a minute. */
bool stamp_shows_clock_step(const json_t *record);

/* A leaf's firewall drops a source that opens too many connections, so all our processes on this
 * machine share a budget for each leaf. */
#pragma once

#include "util/deadline.h"
#include "util/settings.h"

/* The time of a login that is asked for at 'now', given the budget's state, which it advances. Half
 * of 'per_minute' may come at once, and the rest evenly.  All are in microseconds. */
gint64 pace_reserve(gint64 *state, gint64 now, int per_minute);

/* Waits for the next turn, unless that is past the deadline. */
bool pace_login(const struct settings *settings, const char *leaf, deadline_t deadline,
                GError **error);

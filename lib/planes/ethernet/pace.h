/* A leaf's firewall drops a source that opens too many connections, so all our processes on this
 * machine share a budget for each leaf.
 *
 * Anyone may use what the budget has to spare.  Once it is low, a hook's login also needs the
 * shares of those who caused it, and without them waits until there is something to spare again.
 * So a host or a tenant that loops never makes a line for others to wait in. */
#pragma once

#include "util/deadline.h"
#include "util/settings.h"

/* The time of a login that is asked for at 'now', given the budget's state, which it advances. Half
 * of 'per_minute' may come at once, and the rest evenly.  All are in microseconds. */
gint64 pace_reserve(gint64 *state, gint64 now, int per_minute);

/* Waits for the next turn, unless that is past the deadline.  'ports' (struct port) are those that
 * the login is for, or NULL.  The lack of a share is ERROR_FAILED, since the leaf is not at fault.
 */
bool pace_login(const struct settings *settings, const char *leaf, const GPtrArray *ports,
                deadline_t deadline, GError **error);

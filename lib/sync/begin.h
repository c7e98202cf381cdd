/* Opening a round: connect, lock, and only then read.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* For 'hosts' (struct host, by ascending id).  A host that cannot be read gets a finding and no
 * target. */
struct round *begin_for_hosts(const struct sync *sync, const GPtrArray *hosts, enum access access,
                              deadline_t deadline, GPtrArray *report);

/* The same for the hosts of 'requests' (struct hook_request), to write.  Unless 'lock_seconds' is
 * 0, a request whose host is not locked by then is marked to go alone. */
struct round *begin_for_hooks(const struct sync *sync, const GPtrArray *requests, int lock_seconds,
                              deadline_t deadline, GPtrArray *report);

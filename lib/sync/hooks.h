/* Carrying out what hooks have asked for, several in one round.  Private to lib/sync. */
#pragma once

#include "sync/hook_request.h"
#include "sync/sync.h"

/* 'requests' (struct hook_request) are for different hosts, by ascending id.  Each gets its status
 * and its findings.  If the round is 'shared', it waits only briefly for a host's lock, and a
 * request that may have failed through another's fault is undone and marked to go alone. */
void hooks_serve(const struct sync *sync, const GPtrArray *requests, bool shared,
                 deadline_t deadline);

/* Carrying out what hooks have asked for, several in one round.  Private to lib/sync. */
#pragma once

#include "sync/hook_request.h"
#include "sync/sync.h"

/* 'requests' (struct hook_request) are for different hosts.  Each gets its status and its findings.
 * A device that is not ready soon is waited for with no host locked.  If the round is 'shared', it
 * waits only briefly for a host, and may mark a request to go alone instead. */
void hooks_serve(const struct sync *sync, const GPtrArray *requests, bool shared,
                 deadline_t deadline);

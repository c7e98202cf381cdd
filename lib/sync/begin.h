/* Reaching a round's hosts, side by side.  A round opens with begin_connect(), takes its locks, and
 * only then reads: begin_inspect(), targets_read().  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* A host that fails in either stays in the round, as one that is out of reach. */
void begin_connect(struct round *round);
void begin_inspect(struct round *round);

/* Connects to the host of a hook and has it answer once, with no lock held.  Sets the request's
 * 'remote', or else its 'unreachable'. */
bool begin_try_host(const struct sync *sync, struct hook_request *request, deadline_t deadline);

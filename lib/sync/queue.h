/* Hooks whose VMs need the same devices share a round, and so one transaction on each. Each leaves
 * a note in a directory; whoever gets that directory's lock runs all the requests that wait, and
 * leaves their answers.  Private to lib/sync. */
#pragma once

#include "sync/hook_request.h"
#include "sync/sync.h"

/* Afterwards the request is done, or is still marked to go alone.  The queue only saves time:
 * whatever goes wrong with it has that result. */
void queue_run(const struct sync *sync, const struct vm *vm, struct hook_request *request,
               deadline_t deadline);

/* Hooks whose VMs need the same leaves and fabric share a round, and so an apply on each leaf and a
 * write to UFM or OpenSM.  Each leaves a note in a directory; whoever gets that directory's lock
 * runs all the errands that wait, and leaves their answers.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* Afterwards the errand is done, or is still marked to go alone.  The queue only saves time:
 * whatever goes wrong with it has that result. */
void queue_run(const struct sync *sync, const struct vm *vm, struct errand *errand,
               deadline_t deadline);

/* Leaving a note of a refused boot on its host.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* For a start that is refused as 'report' says.  Returns true if it is noted as one that re-pinning
 * is to mend, and so is not to be logged yet. */
bool refusal_note_leave(const struct round *round, const struct target *target,
                        const GPtrArray *report);

/* Takes 'note'.  With NULL, the host forgets the VM's. */
bool refusal_note_set(const struct round *round, const struct target *target, int vm_id,
                      json_t *note, GError **error);

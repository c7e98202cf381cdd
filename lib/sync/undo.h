/* Parking what a refused start was given.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* Marks as attempted what an earlier round may have attached for this start: one that served it
 * ahead, or that it had to leave.  To be called before this round writes its grants. */
void undo_note_earlier_rounds(const struct target *target);

/* Whether there is anything to park if the start is refused. */
bool undo_is_needed(const struct target *target);

/* Parks it for 'targets', with time of its own. */
void undo_starts(struct round *round, const GPtrArray *targets);

/* Carrying out the plans of the groups' surveys, under the removal brake.  Private to lib/watch. */
#pragma once

#include "watch/state.h"

void repairs_step(struct watch *watch);

/* Whether a plan of this round is yet to be carried out. */
bool repairs_are_pending(const struct watch *watch);

/* Adds to the watch's counts what 'report' has put right.  Returns how many changes failed. */
int repairs_count(struct watch *watch, const GPtrArray *report, bool *has_changed);

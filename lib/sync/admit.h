/* Deciding, before any device is asked, which hooks' requests the planes are to act on.  Private to
 * lib/sync. */
#pragma once

#include "sync/round.h"

/* Takes the others out of the round's targets.  A refusal gets a finding. */
void admit_targets(struct round *round);

/* Whether its host has said that its mode is off. */
bool target_is_off(const struct target *target);

/* Whether a device is to be attached, parked or left.  Private to desired_state(). */
#pragma once

#include "model/situation.h"

/* Sets the want's intent, hold, holder and tenant, once it has been classified.  Where the evidence
 * does not settle it, the device is left: a running VM is never cut off by a guess. */
void intent_decide(const struct situation *at);

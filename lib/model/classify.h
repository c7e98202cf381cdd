/* What kind of device it is.  Private to desired_state(). */
#pragma once

#include "model/situation.h"
#include "util/settings.h"

/* Sets the want's kind, with its plane and wire or else its objection.  Returns false for a device
 * that is none of our business. */
bool classify(const struct situation *at, const struct settings *settings);

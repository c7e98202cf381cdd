#pragma once

#include "model/report.h"

/* Tells on stderr, for a VM's log, what went wrong, then what was changed.  OpenNebula shows the
 * VM's owner only the beginning. */
void narrate(const GPtrArray *report);

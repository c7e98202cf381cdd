/* What the planes have to say of an import, beyond each row by itself. */
#pragma once

#include "cabling/plan.h"
#include "util/settings.h"

/* Adds warnings: of hardware that was replaced or moved, and of what is unusual in the wiring that
 * all 'hosts' will have.  If the plan has rows of GPUs, their fabric is asked whether it agrees. */
void cabling_review(struct cabling_plan *plan, const struct settings *settings,
                    const GPtrArray *hosts);

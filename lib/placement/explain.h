/* The scheduler's answers, outside a round.  Only oned knows which hosts a VM's SCHED_REQUIREMENTS
 * and its owner's rights allow, so these take it that all are. */
#pragma once

#include "placement/site.h"

/* Marks in 'offers' what the scheduler keeps free for the VMs that wait. */
bool explain_keep_devices(struct site *site, const GPtrArray *offers, GError **error);

/* Why the VM stays pending, as obstacle_text() words it.  *message is NULL if nothing of ours
 * stands in its way. */
bool explain_pending(const struct placer *placer, int vm_id, char **message, GError **error);

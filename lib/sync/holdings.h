/* Keeping the record of who holds which GPUs and ports.  Private to lib/sync. */
#pragma once

#include "sync/round.h"

/* Compares each host's holders with the record, after the planes have run.  Each round does so for
 * the whole host, and asks oned when a VM really began or ended, so a missed hook costs no hour. */
void holdings_update(const struct round *round);

/* Which partitions a host brings back by itself, without oned.  No I/O. */
#pragma once

#include "model/facts.h"
#include "planes/nvswitch/board.h"

/* The inactive struct partition that were activated by hand or, with 'of_domains', whose GPUs are
 * exactly those of a live domain.  None overlaps an active one or another domain's GPUs.  They
 * point into 'board'. */
GPtrArray *restore_plan(const struct board *board, const struct facts *facts, bool of_domains);

/* One round of OpenNebula's scheduler, around its stock driver. */
#pragma once

#include "one/scheduling.h"
#include "placement/site.h"

/* Returns the plan.  'log' gets the lines for oned: the stock driver's, and then ours. */
char *schedule_round(const struct placer *placer, struct scheduling *scheduling,
                     const char *stock_driver, GString *log, GError **error);

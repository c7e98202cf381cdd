/* One round of OpenNebula's scheduler, around its stock driver. */
#pragma once

#include "placement/site.h"
#include "placement/stock.h"

/* Deploys the VMs whose devices we choose, and returns the plan for the others.  If it fails, it
 * has deployed none.  'log' gets the lines for oned: the stock driver's, and then ours. */
char *schedule_round(const struct placer *placer, struct scheduling *scheduling,
                     const struct stock_driver *driver, GString *log, GError **error);

/* After a round that was killed: ends its narrowings, and returns the input for the stock driver
 * alone.  That has only the VMs that are no candidates, and those that are still pending without a
 * job. */
char *schedule_recover(const struct placer *placer, struct scheduling *scheduling, GString *log);

/* Giving VMs the devices that oned did not.  Each function adds a finding to 'report' for each VM
 * that it has dealt with or could not deal with. */
#pragma once

#include "placement/site.h"

/* For the state hook, whose 'announced' may be out of date. */
void repin_after_change(const struct placer *placer, const struct vm *announced, GPtrArray *report);

/* Goes on with what was cut short on 'hosts', and finds the refused VMs that no hook told of. */
void repin_sweep(const struct placer *placer, const GPtrArray *hosts, GPtrArray *report);

/* Before a round of the scheduler: goes on with 'pinnings', and forgets those that are only planned
 * for a pending VM.  Ends the narrowings of their hosts and of 'host_ids' (int). */
void repin_settle(const struct placer *placer, const GPtrArray *pinnings, const GArray *host_ids,
                  deadline_t deadline, GPtrArray *report);

/* Sets 'gives_back' for each VM whose refusal is still to come. */
void repin_note_returns(const struct site *site);

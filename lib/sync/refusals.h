/* Keeping oned's documents of refused boots in line with the hosts' notes.  Only on the leader. */
#pragma once

#include "sync/sync.h"

/* For the state hook, once re-pinning has had its turn.  'announced' may be out of date.  Only a
 * failure adds to 'report'. */
void refusals_after_change(const struct sync *sync, const struct vm *announced, GPtrArray *report);

/* The same for those of 'hosts' that have a document, or that the survey found to have a note.
 * Returns the ids (int) of the VMs that their hosts have just confirmed as refused and not running.
 */
GArray *refusals_sweep(const struct sync *sync, const GPtrArray *hosts, GPtrArray *report);

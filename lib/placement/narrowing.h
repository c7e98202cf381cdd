/* Having oned hand out the devices that we choose.  It takes the first free ones in a host's list,
 * and at the host's next monitoring it drops each free device that PCI_SHORT_ADDRESS does not name.
 *
 * The caller holds the host's placement lock.  A function replaces *host by what it last read. */
#pragma once

#include "placement/site.h"

/* Returns the descriptor of the lock, or -1. */
int narrowing_lock(int host_id, deadline_t deadline, GError **error);

/* Whether oned would give each of 'requests' the address of its counterpart in 'wanted'. */
bool narrowing_is_met(const struct placer *placer, const struct host *host,
                      const GPtrArray *requests, const GPtrArray *wanted);

/* Hides the free devices that oned might give out instead, and waits until that is so.  If it may
 * be so at another try, the error is ERROR_RETRY. */
bool narrowing_begin(const struct placer *placer, struct host **host, const char *of_cluster,
                     const GPtrArray *requests, const GPtrArray *wanted, GError **error);

/* Puts the operator's value back, if there is a narrowing.  Does not wait for the list. */
bool narrowing_end(const struct placer *placer, int host_id, GError **error);

/* The same, but waits a little for the list, and then removes the note.  It fails for as long as a
 * device is hidden. */
bool narrowing_settle(const struct placer *placer, struct host **host, deadline_t deadline,
                      GError **error);

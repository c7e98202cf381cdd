/* One change of the wiring at a time.  A file keeps out the other commands of this front-end, and
 * in a zone of several a ticket in oned keeps out those of the others. */
#pragma once

#include "sync/sync.h"

/* Waits for up to sync_timeout.  Once it is had, this front-end's oned shows all that earlier
 * holders wrote, even if it is a follower.  What 'sync' points to must outlive the result. */
struct wiring_lock *wiring_lock_take(const struct sync *sync, GError **error);

/* Warns if the ticket cannot be deleted. */
void wiring_lock_release(struct wiring_lock *lock);

typedef struct wiring_lock wiring_lock_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wiring_lock_t, wiring_lock_release)

/* Deletes the tickets that commands of this front-end have left behind.  It waits for nobody. */
bool wiring_lock_clean_up(const struct sync *sync, GError **error);

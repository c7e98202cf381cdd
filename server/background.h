/* The background sync.  Only the daemon on oned's leader acts. */
#pragma once

#include "server.h"

/* What lasts from one round to the next.  One thread uses it. */
struct background_sync *background_new(const struct server *server);
void background_free(struct background_sync *background);

/* Begins a round if one is due or was asked for, and publishes what its tasks have found.  It waits
 * only a moment for those.  Returns whether there is or was any work. */
bool background_step(struct background_sync *background);

/* The thread, given the server.  When the daemon stops, it waits for the tasks under way. */
void *background_run(void *server);

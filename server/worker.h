/* Carries out the operations, oldest first and one at a time, if this daemon's oned leads.  Each
 * acts on state, so one that was cut short is simply run again. */
#pragma once

#include "server.h"

/* Carries out the next one.  Returns whether it did, and so whether there may be more.  With an
 * error, the operation stays open. */
bool worker_step(const struct server *server, GError **error);

/* The thread, given the server.  When the daemon stops, it finishes the operation under way and
 * takes no other. */
void *worker_run(void *server);

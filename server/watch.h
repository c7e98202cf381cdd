/* The background sync.  Only the daemon on oned's leader acts. */
#pragma once

#include "server.h"

/* The thread, given the server. */
void *watch_run(void *server);

/* Asks for a verify before the period is over. */
void watch_look_again(void);

/* What the last round saw: {"leader", "time", "seconds", "status", "detail", "findings", "leaves",
 * "fabrics", "repairs", "sync_error", "not_covered"}.  Findings that are too old to believe are
 * left out, and the status is then "unknown". */
json_t *watch_latest(const struct server *server);

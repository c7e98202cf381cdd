/* The thread that has the links read in each link_interval, while this daemon leads. */
#pragma once

#include "server.h"

struct link_reading_timer {
    const struct server *server;
    deadline_t due; /* When the next period begins; 0 for at once. */
};

/* Returns false if there was nothing to do. */
bool link_reading_step(struct link_reading_timer *timer);

/* Steps until the server stops. */
void *link_reading_run(void *server);

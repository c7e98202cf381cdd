/* A front-end's place in the line for the wiring's lock.  The leader gives ids in the order of its
 * log, so an oned that shows a ticket also has all that was written before it was taken. */
#pragma once

#include "one/client.h"

struct ticket {
    int id;
    char *frontend;   /* The machine's name. */
    char *local_lock; /* Which lock file its taker had there. */
};

/* Oldest first (struct ticket). */
GPtrArray *one_read_tickets(struct one *one, GError **error);

/* Returns the id, or -1.  If only oned's reply was lost, there is a ticket all the same. */
int one_take_ticket(struct one *one, const char *frontend, const char *local_lock, GError **error);

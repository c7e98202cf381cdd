/* SSH connections that a daemon keeps open between their uses.  Any thread may call. */
#pragma once

#include "util/ssh.h"

/* Closes all that are kept, and has those in use closed when they come back.  Later ones are kept
 * only with 'keeps'.  A program begins by keeping none. */
void ssh_kept_reset(bool keeps);

/* A connection to 'target' that has just answered, or NULL.  It waits a few seconds at most. */
struct ssh_connection *ssh_kept_take(const struct ssh_target *target, deadline_t deadline);

/* In place of ssh_close().  Nothing that was started through it may still run. */
void ssh_kept_return(struct ssh_connection *connection);

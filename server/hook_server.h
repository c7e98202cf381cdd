/* Serves the syncs that the hooks of this machine hand over, each on a thread of its own. */
#pragma once

#include "util/error.h"

/* Fails if the socket cannot be made, or is another daemon's.  The hooks then work by themselves.
 */
struct hook_server *hook_server_start(int max_requests, GError **error);

/* It takes no more requests.  These two accept NULL. */
void hook_server_stop(struct hook_server *server);

/* Stops it, and waits for the requests under way. */
void hook_server_free(struct hook_server *server);

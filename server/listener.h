/* The socket, TLS, and how long a client may take. */
#pragma once

#include "server.h"

struct listener *listener_start(struct server *server, GError **error);

/* Waits for the requests under way. */
void listener_stop(struct listener *listener);

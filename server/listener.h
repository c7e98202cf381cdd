/* The socket, TLS, and the limits on connections. */
#pragma once

#include "server.h"

struct listener *listener_start(struct server *server, GError **error);

/* Waits for the requests under way. */
void listener_stop(struct listener *listener);

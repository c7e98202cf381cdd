/* HTTP: the socket, TLS, the limits, and what keeps other sites' pages out. */
#pragma once

#include "server.h"

struct listener *listener_start(struct server *server, GError **error);

/* Waits for the requests under way. */
void listener_stop(struct listener *listener);

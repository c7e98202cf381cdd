/* The clients' connections.  Each wait for a client has a deadline, and a client that is slow loses
 * its place to a new one.  Any thread may call. */
#pragma once

#include <stdbool.h>

#define CONNECTIONS_MAX_AWAITED 256  /* Those on which it is the client's turn. */
#define CONNECTIONS_MAX_ANSWERED 256 /* Those on which it is the daemon's. */

struct connections *connections_new(void);
void connections_free(struct connections *all);

/* The socket stays the caller's, and must be open until the connection is removed.  To end a
 * connection, this module shuts its socket down. */
struct connection *connection_new(int socket, const char *peer);
void connections_remove(struct connections *all, struct connection *connection);

/* It is the client's turn to send or to read, which it must finish in that time. */
void connections_await(struct connections *all, struct connection *connection, int seconds);

/* It is the daemon's turn, for as long as that takes.  False if there is no place for that, or if
 * the connection has been ended. */
bool connections_begin_answer(struct connections *all, struct connection *connection);

const char *connection_peer(const struct connection *connection);

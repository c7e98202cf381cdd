/* Unix sockets between the programs of one user, as streams.  A peer of another user is refused. */
#pragma once

#include "util/stream.h"

/* NULL unless something listens there and has room for another connection.  It never waits. */
struct stream *unix_socket_connect(const char *path);

/* Replaces whatever is at 'path', and returns the descriptor; -1 on failure. */
int unix_socket_listen(const char *path, GError **error);

/* NULL if no connection was had within 'ms'. */
struct stream *unix_socket_accept(int listener, int ms);

/* These two never wait, and another thread may be reading the stream meanwhile. */
void unix_socket_try_write(struct stream *socket, const char *text);
bool unix_socket_peer_has_left(const struct stream *socket);

/* Puts the parts of onefabricd together. */
#pragma once

#include "server.h"

/* 'data_dir' has openapi.json and the console.  'settings' must outlive the server.
 * It starts no thread and connects to nothing. */
struct server *daemon_new(const struct settings *settings, const char *data_dir, GError **error);

/* Has the threads end once their present work is done, and requests no longer wait for theirs. */
void daemon_stop(struct server *server);

void daemon_free(struct server *server);

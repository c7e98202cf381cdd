/* Changes that the API has accepted.  Any daemon stores one in oned; the leader's carries them out,
 * one at a time.  Each acts on state, so one that was cut short is simply run again. */
#pragma once

#include "server.h"

/* Open and ended ones, newest first. */
json_t *operations_list(const struct server *server, GError **error);
json_t *operations_find(const struct server *server, const char *id, GError **error);

/* The one that an earlier request with this Idempotency-Key made.  NULL without an error if there
 * is none. */
json_t *operations_recall(struct call *call, GError **error);

/* Takes 'draft', which has "type", "command" (empty if there is nothing to do) and perhaps "input",
 * "tenant", "fabric" and "note". */
json_t *operations_submit(struct call *call, json_t *draft, GError **error);

/* Takes 'operation'.  Unless the request asks not to, waits a while for its end, and returns it as
 * it is by then.  Fails if its Idempotency-Key turns out to be another request's. */
json_t *operations_await(struct call *call, json_t *operation, GError **error);

bool operation_has_ended(const json_t *operation);

/* Has every thread that waits for operations look again. */
void operations_wake(void);

/* The thread that carries them out, given the server. */
void *operations_work(void *server);

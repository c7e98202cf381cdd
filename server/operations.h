/* Changes that the API has accepted.  Any daemon stores one in oned, where the leader's worker
 * finds it. */
#pragma once

#include "call.h"

#define OPERATION_KEPT_HOURS 24

struct operations *operations_new(void);
void operations_free(struct operations *operations);

/* Open and ended ones, newest first. */
json_t *operations_list(const struct server *server, GError **error);
json_t *operations_find(const struct server *server, const char *id, GError **error);

/* Says what a request's operation is to be: its "type", its "command" (empty if there is nothing to
 * do), and perhaps "input", "tenant", "fabric" and "note". */
typedef json_t *operation_draft_fn(struct call *call, GError **error);

/* Finds the operation that an earlier request with this Idempotency-Key made, or else drafts and
 * stores one.  Unless the request asks not to, waits a while for its end, and returns it as it is
 * by then.  Fails if the key is another request's. */
json_t *operations_request(struct call *call, operation_draft_fn *draft, GError **error);

bool operation_has_ended(const json_t *operation);

/* Shows a result that is too large for oned, until the next such one. */
void operations_keep_large_result(struct operations *operations, const char *id, json_t *result);

/* Has every thread that waits for operations look again. */
void operations_wake(struct operations *operations);

/* Waits to be woken, at most that long, unless that has happened since *seen.  Start *seen at 0. */
void operations_wait(struct operations *operations, guint *seen, int seconds);

#include "operations.h"

#include "cache.h"
#include "one/operations.h"
#include "util/text.h"

#define MAX_OPEN 256
#define ID_LENGTH 24

struct operations {
    GMutex mutex;
    GCond woken;
    guint wakings;
    char *large_id; /* The last operation whose result was too large for oned. */
    json_t *large_result;
    char *newest_ended;
};

struct operations *
operations_new(void)
{
    struct operations *operations = g_new0(struct operations, 1);

    g_mutex_init(&operations->mutex);
    g_cond_init(&operations->woken);
    return operations;
}

void
operations_free(struct operations *operations)
{
    g_mutex_clear(&operations->mutex);
    g_cond_clear(&operations->woken);
    g_free(operations->large_id);
    json_decref(operations->large_result);
    g_free(operations->newest_ended);
    g_free(operations);
}

bool
operation_has_ended(const json_t *operation)
{
    return json_text_at(operation, "completed") != NULL;
}

void
operations_wake(struct operations *operations)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&operations->mutex);

    operations->wakings++;
    g_cond_broadcast(&operations->woken);
}

void
operations_wait(struct operations *operations, guint *seen, int seconds)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&operations->mutex);

    /* A condition variable knows only GLib's clock. */
    if (*seen == operations->wakings) {
        g_cond_wait_until(&operations->woken, &operations->mutex,
                          g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC);
    }
    *seen = operations->wakings;
}

void
operations_keep_large_result(struct operations *operations, const char *id, json_t *result)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&operations->mutex);

    g_free(operations->large_id);
    json_decref(operations->large_result);
    operations->large_id = g_strdup(id);
    operations->large_result = json_incref(result);
}

/* Whoever has seen an operation end must also see what it did, whichever daemon did it. */
static void
notice_ends(const struct server *server, json_t *ended)
{
    struct operations *operations = server->operations;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&operations->mutex);
    const char *newest = json_text_at(json_array_get(ended, json_array_size(ended) - 1), "id");
    json_t *with_large_result = find_by(ended, "id", operations->large_id);

    if (g_strcmp0(newest, operations->newest_ended) != 0) {
        g_free(operations->newest_ended);
        operations->newest_ended = g_strdup(newest);
        cache_flush(server->cache);
    }
    if (with_large_result) {
        json_object_set(with_large_result, "result", operations->large_result);
    }
}

/* An outcome is stored before its operation is deleted, so this order misses none. */
static json_t *
read_all(const void *pointer, GError **error)
{
    const struct server *server = pointer;
    g_autoptr(json_t) open = one_read_operations(server->one, DOCUMENT_OPERATION, error);

    if (!open) {
        return NULL;
    }

    g_autoptr(json_t) ended = one_read_operations(server->one, DOCUMENT_OUTCOME, error);

    if (!ended) {
        return NULL;
    }

    json_t *all = json_array();

    notice_ends(server, ended);
    for (size_t i = 0; i < json_array_size(open); i++) {
        const char *id = json_text_at(json_array_get(open, i), "id");

        if (!find_by(ended, "id", id) && !find_by(all, "id", id)) {
            json_array_insert(all, 0, json_array_get(open, i));
        }
    }
    for (size_t i = json_array_size(ended); i > 0; i--) {
        json_array_append(all, json_array_get(ended, i - 1));
    }
    return all;
}

json_t *
operations_list(const struct server *server, GError **error)
{
    return cache_get(server->cache, "operations", read_all, server, error);
}

json_t *
operations_find(const struct server *server, const char *id, GError **error)
{
    g_autoptr(json_t) all = operations_list(server, error);

    /* Another daemon may just have stored it. */
    if (all && !find_by(all, "id", id)) {
        json_decref(all);
        all = read_all(server, error);
    }
    if (!all) {
        return NULL;
    }

    json_t *operation = find_by(all, "id", id);

    if (!operation) {
        error_set(error, ERROR_NOT_FOUND, "there is no operation %s; each is kept for %d hours", id,
                  OPERATION_KEPT_HOURS);
    }
    return json_incref(operation);
}

/* Two daemons that get the same key give the same id, and so make one operation. */
static char *
make_id(const struct call *call)
{
    g_autofree char *seed = NULL;

    if (call->idempotency_key) {
        seed = g_strdup_printf("%d %s", call->who.uid, call->idempotency_key);
    } else {
        seed = g_uuid_string_random();
    }

    char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);

    id[ID_LENGTH] = '\0';
    return id;
}

static char *
fingerprint(const struct call *call)
{
    g_autofree char *values = json_dumps(call->values, JSON_SORT_KEYS);
    g_autofree char *text = g_strconcat(json_text_at(call->route, "operationId"), values, NULL);

    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

/* Returns a reference to 'operation', unless another request made it. */
static json_t *
check_same_request(struct call *call, json_t *operation, GError **error)
{
    g_autofree char *own = fingerprint(call);

    if (g_strcmp0(json_text_at(operation, "fingerprint"), own) != 0) {
        return refuse(call, 409, error,
                      "that Idempotency-Key was used for another request; choose a new one");
    }
    return json_incref(operation);
}

/* Adds to 'operation', which is a draft, what it lacks. */
static bool
store(struct call *call, const char *id, json_t *operation, GError **error)
{
    const struct server *server = call->server;
    g_autoptr(json_t) open = one_read_operations(server->one, DOCUMENT_OPERATION, error);

    if (!open) {
        return false;
    }
    if (json_array_size(open) >= MAX_OPEN) {
        refuse(call, 429, error,
               "%d operations are waiting; see that onefabricd runs on the leader, and try again",
               MAX_OPEN);
        return false;
    }

    g_autoptr(json_t) now = server_now();
    g_autofree char *own = fingerprint(call);
    g_autofree char *actor = server_actor(call->who.name);

    json_object_update_new(operation, json_pack("{s:s, s:s, s:s, s:s?, s:s, s:O, s:O, s:i}", "id",
                                                id, "status", "PENDING", "actor", actor, "key",
                                                call->idempotency_key, "fingerprint", own,
                                                "created", now, "updated", now, "attempts", 0));
    if (!one_store_operation(server->one, DOCUMENT_OPERATION, operation, error)) {
        return false;
    }
    cache_flush(server->cache);
    operations_wake(server->operations);
    return true;
}

static json_t *
submit(struct call *call, const char *id, operation_draft_fn *draft, GError **error)
{
    g_autoptr(json_t) operation = draft(call, error);

    if (!operation || !store(call, id, operation, error)) {
        return NULL;
    }
    /* A rival with the same key may have been first.  A follower may not show either yet. */
    if (call->idempotency_key) {
        g_autoptr(json_t) all = read_all(call->server, NULL);
        json_t *first = find_by(all, "id", id);

        if (first) {
            return check_same_request(call, first, error);
        }
    }
    return g_steal_pointer(&operation);
}

static json_t *
recall_or_submit(struct call *call, operation_draft_fn *draft, GError **error)
{
    g_autofree char *id = make_id(call);

    if (!call->idempotency_key) {
        return submit(call, id, draft, error);
    }
    if (!text_matches("[ -~]{1,255}", call->idempotency_key)) {
        return refuse(call, 400, error, "Idempotency-Key must be 1 to 255 characters of ASCII");
    }

    g_autoptr(json_t) all = read_all(call->server, error);
    json_t *earlier = find_by(all, "id", id);

    if (!all) {
        return NULL;
    }
    if (earlier) {
        return check_same_request(call, earlier, error);
    }
    return submit(call, id, draft, error);
}

json_t *
operations_request(struct call *call, operation_draft_fn *draft, GError **error)
{
    const struct server *server = call->server;
    json_t *operation = recall_or_submit(call, draft, error);
    deadline_t deadline = deadline_in(server->settings->sync_timeout);
    guint seen = 0;

    while (operation && !call->wants_async && !operation_has_ended(operation) &&
           !deadline_passed(deadline) && !server_is_stopping(server)) {
        operations_wait(server->operations, &seen, 1);

        g_autoptr(json_t) later = operations_find(server, json_text_at(operation, "id"), NULL);

        if (later) {
            json_decref(operation);
            operation = check_same_request(call, later, error);
        }
    }
    return operation;
}

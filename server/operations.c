#include "operations.h"

#include <stdio.h>
#include <unistd.h>

#include "audit/query.h"
#include "cache.h"
#include "commands.h"
#include "one/operations.h"
#include "one/raft.h"
#include "one/tenants.h"
#include "planes/planes.h"
#include "tenant/change.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/location.h"
#include "util/text.h"
#include "watch.h"

#define MAX_OPEN 256
#define MAX_ENDED 1000
#define KEPT_HOURS 24
#define MAX_ATTEMPTS 3
#define MAX_STORED_RESULT_BYTES (16 << 10)
#define POLL_SECONDS 2

static GMutex mutex;
static GCond changed;
static guint changes;
static json_t *large_result; /* The last that was too large for oned: {ID: RESULT}. */
static char *newest_ended;

bool
operation_has_ended(const json_t *operation)
{
    return json_text_at(operation, "completed") != NULL;
}

void
operations_wake(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    changes++;
    g_cond_broadcast(&changed);
}

/* Waits a moment, unless it was woken since *seen. */
static void
pause_for_news(guint *seen, int seconds)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    if (*seen == changes) {
        g_cond_wait_until(&changed, &mutex, deadline_in(seconds));
    }
    *seen = changes;
}

static json_t *
pick(const json_t *operations, const char *id)
{
    for (size_t i = 0; i < json_array_size(operations); i++) {
        if (g_str_equal(json_text_at(json_array_get(operations, i), "id"), id)) {
            return json_array_get(operations, i);
        }
    }
    return NULL;
}

/* Whoever has seen an operation end must also see what it did, whichever daemon did it. */
static void
notice_ends(json_t *ended)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    const char *newest = json_text_at(json_array_get(ended, json_array_size(ended) - 1), "id");
    const char *id = NULL;
    json_t *result = NULL;

    if (g_strcmp0(newest, newest_ended) != 0) {
        g_free(newest_ended);
        newest_ended = g_strdup(newest);
        cache_flush();
    }
    json_object_foreach (large_result, id, result) {
        json_object_set(pick(ended, id), "result", result);
    }
}

/* An outcome is stored before its operation is deleted, so this order misses none. */
static json_t *
read_all(const void *pointer, GError **error)
{
    const struct server *server = pointer;
    g_autoptr(json_t) open = one_read_operations(server->one, DOCUMENT_OPERATION, error);
    g_autoptr(json_t) ended =
        open ? one_read_operations(server->one, DOCUMENT_OUTCOME, error) : NULL;
    json_t *all = ended ? json_array() : NULL;

    if (all) {
        notice_ends(ended);
    }
    for (size_t i = 0; all && i < json_array_size(open); i++) {
        const char *id = json_text_at(json_array_get(open, i), "id");

        if (!pick(ended, id) && !pick(all, id)) {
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
    return cache_get("operations", read_all, server, error);
}

json_t *
operations_find(const struct server *server, const char *id, GError **error)
{
    g_autoptr(json_t) cached = operations_list(server, error);
    g_autoptr(json_t) fresh =
        cached && !pick(cached, id) ? read_all(server, error) : json_incref(cached);

    if (fresh && !pick(fresh, id)) {
        error_set(error, ERROR_NOT_FOUND, "there is no operation %s; each is kept for %d hours", id,
                  KEPT_HOURS);
    }
    return json_incref(pick(fresh, id));
}

/* Two daemons that get the same key give the same id, and so make one operation. */
static char *
make_id(const struct call *call)
{
    g_autofree char *seed = call->idempotency_key
                                ? g_strdup_printf("%d %s", call->who.uid, call->idempotency_key)
                                : g_uuid_string_random();
    char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);

    id[24] = '\0';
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

json_t *
operations_recall(struct call *call, GError **error)
{
    if (!call->idempotency_key) {
        return NULL;
    }
    if (!text_matches("[ -~]{1,255}", call->idempotency_key)) {
        return refuse(call, 400, error, "Idempotency-Key must be 1 to 255 characters of ASCII");
    }

    g_autofree char *id = make_id(call);
    g_autoptr(json_t) all = read_all(call->server, error);

    return pick(all, id) ? check_same_request(call, pick(all, id), error) : NULL;
}

json_t *
operations_submit(struct call *call, json_t *draft, GError **error)
{
    struct one *one = call->server->one;
    g_autoptr(json_t) operation = draft;
    g_autoptr(json_t) open = one_read_operations(one, DOCUMENT_OPERATION, error);
    g_autoptr(json_t) now = server_now();
    g_autofree char *id = make_id(call);
    g_autofree char *own = fingerprint(call);
    g_autofree char *actor = server_actor(call->who.name);

    if (json_array_size(open) >= MAX_OPEN) {
        return refuse(
            call, 429, error,
            "%d operations are waiting; see that onefabricd runs on the leader, and try again",
            MAX_OPEN);
    }
    json_object_update_new(operation, json_pack("{s:s, s:s, s:s, s:s?, s:s, s:O, s:O, s:i}", "id",
                                                id, "status", "PENDING", "actor", actor, "key",
                                                call->idempotency_key, "fingerprint", own,
                                                "created", now, "updated", now, "attempts", 0));
    if (!open || !one_store_operation(one, DOCUMENT_OPERATION, operation, error)) {
        return NULL;
    }
    cache_flush();
    operations_wake();

    /* A rival with the same key may have been first.  A follower may not show either yet. */
    g_autoptr(json_t) all = call->idempotency_key ? read_all(call->server, NULL) : NULL;

    return pick(all, id) ? check_same_request(call, pick(all, id), error)
                         : g_steal_pointer(&operation);
}

json_t *
operations_await(struct call *call, json_t *operation, GError **error)
{
    deadline_t deadline = deadline_in(call->server->settings->sync_timeout);
    guint seen = 0;

    while (operation && !call->wants_async && !operation_has_ended(operation) &&
           !deadline_passed(deadline) && !server_is_stopping(call->server)) {
        pause_for_news(&seen, 1);

        g_autoptr(json_t) later =
            operations_find(call->server, json_text_at(operation, "id"), NULL);

        if (later) {
            json_decref(operation);
            operation = check_same_request(call, later, error);
        }
    }
    return operation;
}

/* What a killed command has left half done is finished first.  A tenant that is gone by then needs
 * no more deleting. */
static json_t *
run(const struct server *server, const json_t *operation)
{
    const char *actor = json_text_at(operation, "actor");
    int attempts = json_int_at(operation, "attempts", 0);
    bool needed = json_array_size(json_at(operation, "command")) > 0;

    if (attempts > MAX_ATTEMPTS) {
        return json_pack("{s:i, s:s}", "exit", STATUS_UNKNOWN, "error",
                         "it was cut short each time; run 'onefabric sync', and look at the log");
    }
    if (attempts > 1) {
        g_autoptr(settings_t) settings = settings_load(NULL);
        g_autoptr(GPtrArray) report = report_new();

        if (settings) {
            tenancy_finish_all(
                &(struct sync){
                    .settings = settings, .planes = all_planes, .one = server->one, .actor = actor},
                report);
        }

        g_autoptr(GPtrArray) tenants = one_read_tenants(server->one, NULL);

        needed &= g_strcmp0(json_text_at(operation, "type"), "TENANT_DELETE") != 0 || !tenants ||
                  tenants_find_name(tenants, json_text_at(operation, "tenant"));
    }
    return needed ? commands_run(server, json_at(operation, "command"),
                                 json_text_at(operation, "input"), actor)
                  : json_pack("{s:i, s:{}}", "exit", STATUS_OK, "result");
}

static void
conclude(json_t *operation, json_t *outcome)
{
    g_autofree char *result = json_to_line(json_at(outcome, "result"));
    g_autoptr(json_t) now = server_now();

    json_object_update(operation, outcome);
    json_object_update_new(operation,
                           json_pack("{s:s, s:O, s:O}", "status",
                                     json_int_at(outcome, "exit", -1) ? "FAILURE" : "SUCCESS",
                                     "updated", now, "completed", now));
    json_object_del(operation, "input");
    if (result && strlen(result) > MAX_STORED_RESULT_BYTES) {
        G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

        json_decref(large_result);
        large_result =
            json_pack("{s:O}", json_text_at(operation, "id"), json_at(outcome, "result"));
        json_object_set_new(operation, "result",
                            json_pack("{s:s}", "warning",
                                      "the result was too large to keep; the log has each change"));
    }
}

static void
forget_old(struct one *one, const json_t *ended)
{
    g_autoptr(GDateTime) now = clock_date();
    g_autoptr(GDateTime) then = g_date_time_add_hours(now, -KEPT_HOURS);
    g_autofree char *limit = audit_format_time(then);

    for (size_t i = 0; i < json_array_size(ended); i++) {
        const json_t *operation = json_array_get(ended, i);

        if (json_array_size(ended) - i >= MAX_ENDED ||
            g_strcmp0(json_text_at(operation, "completed"), limit) < 0) {
            documents_delete(one, json_int_at(operation, "document", -1), NULL);
        }
    }
}

/* A failure after losing the lead says nothing of the operation, which is the next leader's. */
static bool
carry_out(const struct server *server, json_t *operation, GError **error)
{
    struct one *one = server->one;
    int term = 0;

    json_object_update_new(operation, json_pack("{s:s, s:o, s:i}", "status", "RUNNING", "updated",
                                                server_now(), "attempts",
                                                json_int_at(operation, "attempts", 0) + 1));
    if (!one_update_operation(one, operation, error)) {
        return false;
    }
    cache_flush();

    g_autoptr(json_t) outcome = run(server, operation);

    conclude(operation, outcome);
    return (!json_int_at(outcome, "exit", -1) || one_check_leader(one, &term, error)) &&
           one_store_operation(one, DOCUMENT_OUTCOME, operation, error);
}

/* Returns whether there may be more. */
static bool
take_next(const struct server *server, GError **error)
{
    struct one *one = server->one;
    int term = 0;
    g_autoptr(json_t) open = one_read_operations(one, DOCUMENT_OPERATION, NULL);
    json_t *next = json_array_get(open, 0);

    if (!next || !one_check_leader(one, &term, NULL)) {
        return false;
    }

    /* The first reading may have been a follower's. */
    g_autoptr(json_t) current = one_read_operations(one, DOCUMENT_OPERATION, error);
    g_autoptr(json_t) ended = current ? one_read_operations(one, DOCUMENT_OUTCOME, error) : NULL;

    next = json_array_get(current, 0);
    if (!next || !ended) {
        return false;
    }

    bool done = (pick(ended, json_text_at(next, "id")) || carry_out(server, next, error)) &&
                documents_delete(one, json_int_at(next, "document", -1), error);

    cache_flush();
    operations_wake();
    watch_look_again();
    forget_old(one, ended);
    return done;
}

void *
operations_work(void *server)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/operations.lock");
    guint seen = 0;

    while (!server_is_stopping(server)) {
        g_autoptr(GError) error = NULL;
        int lock = file_lock(path, deadline_in(1), &error);
        bool more = lock >= 0 && take_next(server, &error);

        if (lock >= 0) {
            close(lock);
        }
        /* Another daemon on this machine may have the lock. */
        if (error && (lock >= 0 || !error_is(error, ERROR_FAILED))) {
            fprintf(stderr, "onefabricd: an operation is left for later: %s\n", error->message);
            clock_sleep(G_USEC_PER_SEC);
        }
        if (!more) {
            pause_for_news(&seen, POLL_SECONDS);
        }
    }
    return NULL;
}

#include "worker.h"

#include <stdio.h>
#include <unistd.h>

#include "audit/query.h"
#include "cache.h"
#include "last_round.h"
#include "one/operations.h"
#include "one/raft.h"
#include "one/tenants.h"
#include "operations.h"
#include "runner.h"
#include "tenant/change.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/location.h"

#define MAX_ENDED 1000
#define MAX_ATTEMPTS 3
#define MAX_STORED_RESULT_BYTES (16 << 10)
#define POLL_SECONDS 2

static void
finish_tenant_changes(const char *actor)
{
    g_auto(job_environment_t) environment = {0};

    /* If this fails, so will the operation itself, and that says why. */
    if (runner_prepare(actor, &environment, NULL) && environment.context.one) {
        struct sync sync = job_sync_of(&environment.context);
        g_autoptr(GPtrArray) report = report_new();

        tenancy_finish_all(&sync, report);
    }
}

static bool
deletes_tenant_that_is_gone(const struct server *server, const json_t *operation)
{
    if (g_strcmp0(json_text_at(operation, "type"), "TENANT_DELETE") != 0) {
        return false;
    }

    g_autoptr(GPtrArray) tenants = one_read_tenants(server->one, NULL);

    return tenants && !tenants_find_name(tenants, json_text_at(operation, "tenant"));
}

static json_t *
nothing_to_do(void)
{
    return json_pack("{s:i, s:{}}", "exit", STATUS_OK, "result");
}

/* What an earlier attempt has left half done is finished first. */
static json_t *
run(const struct server *server, const json_t *operation)
{
    int attempts = json_int_at(operation, "attempts", 0);

    if (attempts > MAX_ATTEMPTS) {
        return json_pack("{s:i, s:s}", "exit", STATUS_UNKNOWN, "error",
                         "it was cut short each time; run 'onefabric sync', and look at the log");
    }
    if (attempts > 1) {
        finish_tenant_changes(json_text_at(operation, "actor"));
        if (deletes_tenant_that_is_gone(server, operation)) {
            return nothing_to_do();
        }
    }
    if (!json_array_size(json_at(operation, "command"))) {
        return nothing_to_do();
    }
    return runner_run_operation(operation);
}

static bool
has_failed(const json_t *outcome)
{
    return json_int_at(outcome, "exit", STATUS_UNKNOWN) != STATUS_OK;
}

static void
conclude(const struct server *server, json_t *operation, json_t *outcome)
{
    g_autofree char *result = json_to_line(json_at(outcome, "result"));
    g_autoptr(json_t) now = server_now();

    json_object_update(operation, outcome);
    json_object_update_new(operation, json_pack("{s:s, s:O, s:O}", "status",
                                                has_failed(outcome) ? "FAILURE" : "SUCCESS",
                                                "updated", now, "completed", now));
    json_object_del(operation, "input");
    if (result && strlen(result) > MAX_STORED_RESULT_BYTES) {
        operations_keep_large_result(server->operations, json_text_at(operation, "id"),
                                     json_at(outcome, "result"));
        json_object_set_new(operation, "result",
                            json_pack("{s:s}", "warning",
                                      "the result was too large to keep; the log has each change"));
    }
}

static void
forget_old(struct one *one, const json_t *ended)
{
    g_autoptr(GDateTime) now = clock_date();
    g_autoptr(GDateTime) then = g_date_time_add_hours(now, -OPERATION_KEPT_HOURS);
    g_autofree char *limit = audit_format_time(then);

    for (size_t i = 0; i < json_array_size(ended); i++) {
        const json_t *operation = json_array_get(ended, i);

        if (json_array_size(ended) - i >= MAX_ENDED ||
            g_strcmp0(json_text_at(operation, "completed"), limit) < 0) {
            documents_delete(one, json_int_at(operation, "document", -1), NULL);
        }
    }
}

static bool
carry_out(const struct server *server, json_t *operation, GError **error)
{
    int term = 0;

    /* The attempt is counted first, so that an operation which ends the daemon is given up. */
    json_object_update_new(operation, json_pack("{s:s, s:o, s:i}", "status", "RUNNING", "updated",
                                                server_now(), "attempts",
                                                json_int_at(operation, "attempts", 0) + 1));
    if (!one_update_operation(server->one, operation, error)) {
        return false;
    }
    cache_flush(server->cache);

    g_autoptr(json_t) outcome = run(server, operation);

    /* A failure after losing the lead says nothing of the operation, which is the next leader's. */
    if (has_failed(outcome) && !one_check_leader(server->one, &term, error)) {
        return false;
    }
    conclude(server, operation, outcome);
    return one_store_operation(server->one, DOCUMENT_OUTCOME, operation, error);
}

static bool
close_operation(const struct server *server, json_t *operation, const json_t *ended, GError **error)
{
    bool has_outcome = find_by(ended, "id", json_text_at(operation, "id")) != NULL;

    if (!has_outcome && !carry_out(server, operation, error)) {
        return false;
    }
    return documents_delete(server->one, json_int_at(operation, "document", -1), error);
}

static bool
leads_and_has_work(struct one *one)
{
    g_autoptr(json_t) open = one_read_operations(one, DOCUMENT_OPERATION, NULL);
    int term = 0;

    return json_array_size(open) && one_check_leader(one, &term, NULL);
}

static bool
take_next(const struct server *server, GError **error)
{
    if (!leads_and_has_work(server->one)) {
        return false;
    }

    /* That first reading may have been a follower's. */
    g_autoptr(json_t) open = one_read_operations(server->one, DOCUMENT_OPERATION, error);

    if (!json_array_size(open)) {
        return false;
    }

    g_autoptr(json_t) ended = one_read_operations(server->one, DOCUMENT_OUTCOME, error);

    if (!ended) {
        return false;
    }

    bool done = close_operation(server, json_array_get(open, 0), ended, error);

    cache_flush(server->cache);
    operations_wake(server->operations);
    last_round_ask_again(server);
    forget_old(server->one, ended);
    return done;
}

bool
worker_step(const struct server *server, GError **error)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/operations.lock");
    g_autoptr(GError) cause = NULL;
    int lock = file_lock(path, deadline_in(1), &cause);

    if (lock < 0) {
        /* It is no error that another daemon on this machine has the lock. */
        if (!error_is(cause, ERROR_FAILED)) {
            g_propagate_error(error, g_steal_pointer(&cause));
        }
        return false;
    }

    bool done = take_next(server, error);

    close(lock);
    return done;
}

void *
worker_run(void *pointer)
{
    const struct server *server = pointer;
    guint seen = 0;

    while (!server_is_stopping(server)) {
        g_autoptr(GError) error = NULL;
        bool more = worker_step(server, &error);

        if (error) {
            fprintf(stderr, "onefabricd: an operation is left for later: %s\n", error->message);
            clock_sleep(G_USEC_PER_SEC);
        }
        if (!more) {
            operations_wait(server->operations, &seen, POLL_SECONDS);
        }
    }
    return NULL;
}

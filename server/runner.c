#include "runner.h"

#include "cache.h"
#include "jobs/list.h"
#include "limit.h"

#define QUEUE_SECONDS 60

bool
runner_prepare(const char *actor, struct job_environment *environment, GError **error)
{
    struct settings *settings = settings_load(error);

    if (!settings) {
        return false;
    }
    environment->settings = settings;
    environment->connection = one_open(settings->connect_timeout, &environment->no_oned);
    environment->context = (struct job_context){.settings = settings,
                                                .planes = all_planes,
                                                .no_oned = environment->no_oned,
                                                .actor = actor};
    if (environment->connection) {
        environment->bounded = one_until(environment->connection, job_deadline(settings));
        environment->context.one = &environment->bounded;
    }
    return true;
}

void
job_environment_clear(struct job_environment *environment)
{
    g_clear_pointer(&environment->connection, one_close);
    g_clear_pointer(&environment->settings, settings_free);
    g_clear_error(&environment->no_oned);
}

static json_t *
run_call(struct job_call *call, const char *actor)
{
    g_auto(job_environment_t) environment = {0};
    g_autoptr(GError) error = NULL;

    if (!runner_prepare(actor, &environment, &error)) {
        return job_outcome_of_error(error);
    }
    return job_call_outcome(call, &environment.context);
}

json_t *
runner_run(const char *name, const json_t *values)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *actor = server_actor(DAEMON_USER);
    const struct job_type *type = jobs_find(name);

    if (!type) {
        error_set(
            &error, ERROR_UNKNOWN,
            "there is no job '%s'; restart onefabricd, whose openapi.json is another release's",
            name);
        return job_outcome_of_error(error);
    }

    g_autoptr(job_call_t) call = job_call_from_json(type, values, &error);

    if (!call) {
        return job_outcome_of_error(error);
    }
    return run_call(call, actor);
}

json_t *
runner_run_operation(const json_t *operation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(job_call_t) call = jobs_call_from_command(json_at(operation, "command"),
                                                        json_text_at(operation, "input"), &error);

    if (!call) {
        return job_outcome_of_error(error);
    }
    return run_call(call, json_text_at(operation, "actor"));
}

void
runner_explain(const json_t *outcome, GError **error)
{
    int status = json_int_at(outcome, "exit", STATUS_UNKNOWN);
    const char *message = json_text_at(outcome, "error");
    enum fabric_error code = ERROR_UNKNOWN;

    if (status == STATUS_USAGE) {
        code = ERROR_USAGE;
    } else if (status == STATUS_FAILED) {
        code = ERROR_FAILED;
    }
    error_set(error, code, "%s", message ? message : FAULT_IS_LEFT);
}

struct report_query {
    const struct server *server;
    const char *name;
    const json_t *values;
};

static json_t *
read_now(const void *pointer, GError **error)
{
    const struct report_query *query = pointer;

    if (!limit_acquire(query->server->readers, QUEUE_SECONDS, error)) {
        return NULL;
    }

    g_autoptr(json_t) outcome = runner_run(query->name, query->values);
    json_t *result = json_at(outcome, "result");

    limit_release(query->server->readers);
    if (json_is_null(result)) {
        runner_explain(outcome, error);
        return NULL;
    }
    if (json_is_object(result) && json_text_at(outcome, "error")) {
        json_object_set(result, "warning", json_at(outcome, "error"));
    }
    return g_steal_pointer(&outcome);
}

json_t *
runner_read(const struct server *server, const char *name, const json_t *values, bool shared,
            GError **error)
{
    struct report_query query = {server, name, values};

    if (!shared) {
        return read_now(&query, error);
    }

    g_autofree char *request = json_to_line(values);
    g_autofree char *key = g_strdup_printf("job %s %s", name, request);

    return cache_get(server->cache, key, read_now, &query, error);
}

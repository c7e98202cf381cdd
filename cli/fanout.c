#include "fanout.h"

#include "remote/remote.h"
#include "util/each.h"
#include "util/parallel.h"

struct errand {
    const struct settings *settings;
    const char *action;
    const json_t *arguments;
    bool locked;
};

static void
result_free(void *pointer)
{
    struct host_result *result = pointer;

    json_decref(result->result);
    g_clear_error(&result->error);
    g_free(result);
}

static void
ask_host(void *item, void *context)
{
    struct host_result *result = item;
    const struct errand *request = context;
    const struct settings *settings = request->settings;
    deadline_t deadline = deadline_in(settings->sync_timeout);
    g_autoptr(remote_t) remote =
        remote_open(result->host->name, settings, deadline, &result->error);

    /* A command with a limit of its own gets that, and time to be told of. */
    int own = json_int_at(request->arguments, "seconds", 0);
    int seconds = own ? own + settings->connect_timeout : settings->service_vm_timeout;

    if (remote && (!request->locked ||
                   remote_lock(remote, deadline, settings->service_vm_timeout, &result->error))) {
        result->result = remote_call(remote, request->action, json_deep_copy(request->arguments),
                                     deadline_in(seconds), &result->error);
    }
}

GPtrArray *
fan_out(const struct context *context, const GPtrArray *hosts, const char *action,
        json_t *arguments, bool locked)
{
    GPtrArray *results = g_ptr_array_new_with_free_func(result_free);

    FOR_EACH (struct host, host, hosts) {
        g_ptr_array_add(results,
                        g_memdup2(&(struct host_result){.host = host}, sizeof(struct host_result)));
    }
    parallel_each(results, PARALLEL_CONNECTIONS, ask_host,
                  &(struct errand){context->settings, action, arguments, locked});
    json_decref(arguments);
    return results;
}

bool
host_result_is_failure(const struct context *context, const struct host_result *result)
{
    return result->error && (context->options.hosts || !error_is(result->error, ERROR_NOT_FOUND));
}

json_t *
host_result_to_json(const struct host_result *result)
{
    json_t *json =
        json_pack("{s:i, s:o, s:o}", "id", result->host->id, "name", json_text(result->host->name),
                  "error", json_text(result->error ? result->error->message : NULL));

    json_object_update(json, result->result);
    return json;
}

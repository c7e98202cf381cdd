#include "jobs/fanout.h"

#include "remote/remote.h"
#include "util/each.h"
#include "util/parallel.h"

struct host_question {
    const struct settings *settings;
    const char *action;
    const json_t *arguments;
    bool locked;
};

static void
answer_free(void *pointer)
{
    struct host_answer *answer = pointer;

    json_decref(answer->result);
    g_clear_error(&answer->error);
    g_free(answer);
}

static void
ask_host(void *item, void *context)
{
    struct host_answer *answer = item;
    const struct host_question *question = context;
    const struct settings *settings = question->settings;
    deadline_t deadline = deadline_in(settings->sync_timeout);
    g_autoptr(remote_t) remote =
        remote_open(answer->host->name, settings, deadline, &answer->error);

    if (!remote) {
        return;
    }
    if (question->locked &&
        !remote_lock(remote, deadline, settings->service_vm_timeout, &answer->error)) {
        return;
    }

    /* A command with a limit of its own gets that, and time to be told of. */
    int own = json_int_at(question->arguments, "seconds", 0);
    int seconds = own ? own + settings->connect_timeout : settings->service_vm_timeout;

    answer->result = remote_call(remote, question->action, json_deep_copy(question->arguments),
                                 deadline_in(seconds), &answer->error);
}

GPtrArray *
fanout_call(const struct settings *settings, const GPtrArray *hosts, const char *action,
            json_t *arguments, bool locked)
{
    GPtrArray *answers = g_ptr_array_new_with_free_func(answer_free);

    FOR_EACH (struct host, host, hosts) {
        struct host_answer *answer = g_new0(struct host_answer, 1);

        answer->host = host;
        g_ptr_array_add(answers, answer);
    }
    parallel_each(answers, PARALLEL_CONNECTIONS, ask_host,
                  &(struct host_question){settings, action, arguments, locked});
    json_decref(arguments);
    return answers;
}

bool
host_answer_is_failure(const struct host_answer *answer, const struct host_selection *selection)
{
    return answer->error && (selection->hosts || !error_is(answer->error, ERROR_NOT_FOUND));
}

json_t *
host_answer_to_json(const struct host_answer *answer)
{
    json_t *json =
        json_pack("{s:i, s:o, s:o}", "id", answer->host->id, "name", json_text(answer->host->name),
                  "error", json_text(answer->error ? answer->error->message : NULL));

    if (answer->host->reported.guest_driver) {
        json_object_set_new(json, "guest_driver", json_text(answer->host->reported.guest_driver));
    }
    json_object_update(json, answer->result);
    return json;
}

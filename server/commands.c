#include "commands.h"

#include "audit/audit.h"
#include "cache.h"
#include "util/process.h"
#include "util/text.h"

#define SPEAKER "onefabric: "
#define MAX_COMPLAINTS 20
#define RUN_SECONDS 3600
#define QUEUE_SECONDS 60

static struct turnstile readers = {.places = 4};

static char *
plain_text(const json_t *value)
{
    return json_is_string(value) ? g_strdup(json_string_value(value))
                                 : json_dumps(value, JSON_ENCODE_ANY);
}

/* In one word with its name, a value can never be taken for an option. */
static void
add_option(json_t *words, const char *name, const json_t *value)
{
    g_autofree char *option = g_strdelimit(g_strconcat("--", name, NULL), "_", '-');
    g_autoptr(GString) list = g_string_new(NULL);
    size_t count = json_is_array(value) ? json_array_size(value) : !json_is_boolean(value);

    for (size_t i = 0; i < count; i++) {
        g_autofree char *text = plain_text(json_is_array(value) ? json_array_get(value, i) : value);

        text_append_item(list, ",", text);
        if (i + 1 == count || !text_matches("device|planes", name)) {
            json_array_append_new(words, json_sprintf("%s=%s", option, list->str));
            g_string_truncate(list, 0);
        }
    }
    if (json_is_true(value)) {
        json_array_append_new(words, json_string(option));
    }
}

json_t *
commands_compose(const char *command, const char *argument, const json_t *options)
{
    g_auto(GStrv) names = g_strsplit(command, " ", -1);
    json_t *words = json_array();
    const char *name = NULL;
    json_t *value = NULL;

    for (char **word = names; *word; word++) {
        json_array_append_new(words, json_string(*word));
    }
    if (argument) {
        json_array_append_new(words, json_string(argument));
    }
    json_object_foreach ((json_t *)options, name, value) {
        add_option(words, name, value);
    }
    if (!json_is_true(json_at(options, "csv"))) {
        json_array_append_new(words, json_string("--json"));
    }
    return words;
}

static json_t *
complaints(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", MAX_COMPLAINTS + 1);
    g_autoptr(GString) joined = g_string_new(NULL);

    for (int i = 0; i < MAX_COMPLAINTS && lines[i]; i++) {
        g_autofree char *line =
            text_one_line(lines[i] + (g_str_has_prefix(lines[i], SPEAKER) ? strlen(SPEAKER) : 0));

        if (*line) {
            text_append_item(joined, "\n", line);
        }
    }
    if (g_strv_length(lines) > MAX_COMPLAINTS && *lines[MAX_COMPLAINTS]) {
        text_append_item(joined, "\n", "there is more; run the command itself to see all");
    }
    return json_text(joined->len ? joined->str : NULL);
}

json_t *
commands_run(const struct server *server, const json_t *words, const char *input, const char *actor)
{
    g_autofree const char **argv = g_new0(const char *, json_array_size(words) + 2);
    g_auto(GStrv) environment = g_environ_setenv(g_environ_unsetenv(g_get_environ(), "SUDO_USER"),
                                                 ACTOR_VARIABLE, actor, TRUE);
    g_autoptr(GError) error = NULL;
    deadline_t deadline = deadline_in(MAX(RUN_SECONDS, 4 * server->settings->sync_timeout));

    argv[0] = BINDIR "/onefabric";
    for (size_t i = 0; i < json_array_size(words); i++) {
        argv[i + 1] = json_string_value(json_array_get(words, i));
    }

    g_autoptr(stream_t) child = process_start_bound(argv, environment, &error);

    /* One that ends before it has read its input says why. */
    if (!child || (!stream_finish(child, input, deadline, &error) && !child->ended) ||
        child->status < 0) {
        return json_pack("{s:i, s:n, s:o}", "exit", STATUS_UNKNOWN, "result", "error",
                         json_sprintf("'onefabric %s' did not end well: %s", argv[1],
                                      error ? error->message : "it was killed"));
    }

    json_t *result = g_strv_contains(argv, "--csv")
                         ? json_text(child->out->len ? child->out->str : NULL)
                         : json_from_text(child->out->str, NULL);

    return json_pack("{s:i, s:o?, s:o}", "exit", child->status, "result", result, "error",
                     complaints(child->err->str));
}

void
commands_explain(const json_t *outcome, GError **error)
{
    int status = json_int_at(outcome, "exit", STATUS_UNKNOWN);
    const char *message = json_text_at(outcome, "error");

    error_set(error,
              status == STATUS_USAGE    ? ERROR_USAGE
              : status == STATUS_FAILED ? ERROR_FAILED
                                        : ERROR_UNKNOWN,
              "%s", message ? message : FAULT_IS_LEFT);
}

struct reading {
    const struct server *server;
    const json_t *words;
    const char *input;
};

static json_t *
read_now(const void *pointer, GError **error)
{
    const struct reading *reading = pointer;

    if (!turnstile_enter(&readers, QUEUE_SECONDS, error)) {
        return NULL;
    }

    g_autofree char *actor = server_actor("onefabricd");
    g_autoptr(json_t) outcome =
        commands_run(reading->server, reading->words, reading->input, actor);
    json_t *result = json_at(outcome, "result");

    turnstile_leave(&readers);
    if (json_is_null(result)) {
        commands_explain(outcome, error);
        return NULL;
    }
    if (!json_is_null(json_at(outcome, "error"))) {
        json_object_set(result, "warning", json_at(outcome, "error"));
    }
    return g_steal_pointer(&outcome);
}

json_t *
commands_read(const struct server *server, const json_t *words, const char *input, GError **error)
{
    struct reading reading = {server, words, input};
    g_autofree char *key = json_to_line(words);

    return input ? read_now(&reading, error) : cache_get(key, read_now, &reading, error);
}

#include "client.h"

#include "../server/daemon.h"
#include "../server/dispatch.h"
#include "../server/schema.h"
#include "../server/worker.h"
#include "jobs/list.h"
#include "util/text.h"

struct test_daemon *api;

static GPtrArray *daemons;
static GPtrArray *kept_memory;
static json_t *kept_json;

static void *
keep(void *memory)
{
    g_ptr_array_add(kept_memory, memory);
    return memory;
}

json_t *
keep_json(json_t *value)
{
    json_array_append_new(kept_json, value);
    return value;
}

const char *
keep_printf(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    return keep(text);
}

struct test_daemon *
serve(const char *settings)
{
    /* make runs the tests in the build directory, to which this file's name is relative. */
    g_autofree char *here = g_path_get_dirname(__FILE__);
    g_autofree char *data_dir = g_build_filename(here, "../../../server", NULL);
    g_autoptr(GError) error = NULL;

    cloud_configure(settings);
    api = g_new0(struct test_daemon, 1);
    api->settings = settings_load(NULL);
    api->server = daemon_new(api->settings, data_dir, &error);
    if (!api->server) {
        g_error("%s", error->message);
    }
    api->background = background_new(api->server);
    api->links.server = api->server;
    g_ptr_array_add(daemons, api);
    return api;
}

static void
test_daemon_free(void *pointer)
{
    struct test_daemon *daemon = pointer;

    background_free(daemon->background);
    daemon_free(daemon->server);
    settings_free(daemon->settings);
    g_free(daemon);
}

int
client_setup(void **state G_GNUC_UNUSED)
{
    daemons = g_ptr_array_new_with_free_func(test_daemon_free);
    kept_memory = g_ptr_array_new_with_free_func(g_free);
    kept_json = json_array();
    cloud_start();
    serve("");
    return 0;
}

int
client_teardown(void **state G_GNUC_UNUSED)
{
    g_ptr_array_unref(daemons);
    g_ptr_array_unref(kept_memory);
    json_decref(kept_json);
    cloud_stop();
    return 0;
}

/* Whether 'choices' is 'value', or an array that has it. */
static bool
is_among(const json_t *value, const json_t *choices)
{
    for (size_t i = 0; i < json_array_size(choices); i++) {
        if (json_equal(value, json_array_get(choices, i))) {
            return true;
        }
    }
    return json_equal(value, choices);
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the schema. */
static const char *find_misfit(const json_t *schema, const json_t *value);

static const char *
find_misfit_member(const json_t *schema, const json_t *object)
{
    const char *key = NULL;
    size_t index = 0;
    json_t *value = NULL;

    json_array_foreach (json_at(schema, "required"), index, value) {
        if (!json_object_get(object, json_string_value(value))) {
            return keep_printf(" lacks %s", json_string_value(value));
        }
    }
    json_object_foreach ((json_t *)object, key, value) {
        const json_t *member = json_object_get(json_at(schema, "properties"), key);
        const char *misfit =
            find_misfit(member ? member : json_at(schema, "additionalProperties"), value);

        if (misfit) {
            return keep_printf("/%s%s", key, misfit);
        }
    }
    return NULL;
}

static bool
fits_any(const json_t *schemas, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(schemas); i++) {
        if (!find_misfit(json_array_get(schemas, i), value)) {
            return true;
        }
    }
    return false;
}

/* Where and why the value does not fit the schema, or NULL. */
static const char *
find_misfit(const json_t *schema, const json_t *value)
{
    static const char *const types[] = {
        [JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",   [JSON_NULL] = "null"};
    g_autoptr(json_t) type = json_string(types[json_typeof(value)]);

    schema = schema_resolve(api->server->openapi, schema);
    if (json_is_false(schema)) {
        return " is not described";
    }
    if (json_object_get(schema, "type") && !is_among(type, json_object_get(schema, "type"))) {
        return " has the wrong type";
    }
    if ((json_object_get(schema, "enum") && !is_among(value, json_object_get(schema, "enum"))) ||
        (json_object_get(schema, "const") &&
         !json_equal(value, json_object_get(schema, "const"))) ||
        (json_object_get(schema, "anyOf") && !fits_any(json_object_get(schema, "anyOf"), value))) {
        return " is none of those listed";
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *misfit =
            find_misfit(json_object_get(schema, "items"), json_array_get(value, i));

        if (misfit) {
            return misfit;
        }
    }
    if (schema && json_is_object(value)) {
        return find_misfit_member(schema, value);
    }
    return NULL;
}
/* NOLINTEND(misc-no-recursion) */

static bool
fits_template(const char *template, const char *path)
{
    while (*template) {
        if (*template == '{') {
            template = strchr(template, '}') + 1;
            path += strcspn(path, "/?");
        } else if (*template ++ != *path++) {
            return false;
        }
    }
    return !*path || *path == '?';
}

static const json_t *
find_responses(const struct question *question)
{
    const char *path = question->uri;
    g_autofree char *method = g_ascii_strdown(question->method, -1);
    const char *template = NULL;
    json_t *item = NULL;

    if (g_str_has_prefix(path, "/api/fm/")) {
        path += strlen("/api/fm");
    }
    json_object_foreach (json_at(api->server->openapi, "paths"), template, item) {
        if (fits_template(template, path)) {
            return json_at(json_object_get(item, method), "responses");
        }
    }
    return NULL;
}

static void
check_against_document(const struct question *question, const struct answer *answer)
{
    const json_t *document = api->server->openapi;
    const json_t *responses = find_responses(question);
    const json_t *response = json_at(document, "components/responses/Refused");
    const char *full_type = json_text_at(answer->headers, "Content-Type");
    g_autofree char *type = g_strndup(full_type, strcspn(full_type, ";"));

    if (responses) {
        response = json_at(responses,
                           answer->status < 400 ? keep_printf("%d", answer->status) : "default");
    }

    const json_t *content =
        json_object_get(json_at(schema_resolve(document, response), "content"), type);
    const char *misfit = NULL;

    if (!content) {
        misfit = " has a status or a type that is not described";
    } else if (answer->json) {
        misfit = find_misfit(json_at(content, "schema"), answer->json);
    }
    if (misfit) {
        print_error("%s %s: the reply%s: %d %s\n", question->method, question->uri, misfit,
                    answer->status, answer->text);
        _fail(__FILE__, __LINE__);
    }
}

static json_t *
headers_of(const struct question *question, const char *authorization, const GString *body)
{
    json_t *headers =
        json_pack("{s:s, s:s, s:o, s:s*, s:s*, s:s*}", "host", "localhost:8787", "content-type",
                  "application/json", "content-length", json_sprintf("%zu", body->len),
                  "authorization", *authorization ? authorization : NULL, "idempotency-key",
                  question->key, "prefer", question->async ? "respond-async" : NULL);

    if (question->headers) {
        json_object_update_new(headers, json_of(question->headers));
    }
    return headers;
}

static struct answer *
send_as(const struct question *question, const char *authorization)
{
    g_autoptr(GString) body = g_string_new(question->body ? question->body : question->raw);

    if (question->body) {
        g_strdelimit(body->str, "'", '"');
    }

    g_autoptr(json_t) headers = headers_of(question, authorization, body);
    struct api_request request = {.method = question->method,
                                  .uri = question->uri,
                                  .headers = headers,
                                  .body = body,
                                  .peer = question->peer ? question->peer : "127.0.0.1"};
    g_autoptr(api_reply_t) reply = dispatch_check_headers(&request);
    struct answer *answer = keep(g_new0(struct answer, 1));

    if (!reply) {
        reply = dispatch(api->server, &request);
    }
    answer->status = (int)reply->status;
    answer->text = keep(g_strdup(reply->body));
    answer->headers = keep_json(json_incref(reply->headers));
    if (g_str_equal(json_text_at(reply->headers, "Content-Type"), "application/json")) {
        answer->json = keep_json(json_from_text(reply->body, NULL));
        assert_non_null(answer->json);
    }
    check_against_document(question, answer);
    return answer;
}

const char *
log_in(const char *user, const char *secret)
{
    struct question question = {
        .method = "POST",
        .uri = V1 "/session",
        .body = keep_printf("{'username': '%s', 'password': '%s'}", user, secret)};

    return keep_printf("Bearer %s",
                       json_text_at(assert_status(send_as(&question, NO_USER), 200), "token"));
}

const char *
basic(const char *user, const char *secret)
{
    const char *pair = keep_printf("%s:%s", user, secret);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));

    return keep_printf("Basic %s", encoded);
}

struct answer *
send_question(struct question question)
{
    if (question.as) {
        return send_as(&question, question.as);
    }
    if (!api->operator_token) {
        api->operator_token = log_in("oneadmin", FAKE_ONEADMIN_PASSWORD);
    }
    return send_as(&question, api->operator_token);
}

void
work(void)
{
    g_autoptr(GError) error = NULL;

    while (worker_step(api->server, &error)) {
    }
    if (error) {
        g_error("the worker: %s", error->message);
    }
}

struct answer *
send_change(struct question question)
{
    if (!question.key) {
        question.key = keep_printf("key %u", kept_memory->len);
    }
    question.async = true;

    struct answer *first = send_question(question);

    if (first->status != 202) {
        return first;
    }
    work();
    question.async = false;
    return send_question(question);
}

json_t *
get(const char *uri)
{
    return assert_status(ask("GET", uri), 200);
}

void
let_cache_expire(void)
{
    fake_clock_advance(2);
}

void
run_round(void)
{
    assert_true(background_step(api->background));
    while (background_step(api->background)) {
    }
}

json_t *
next_round(void)
{
    fake_clock_advance(api->settings->sync_interval);
    run_round();
    return get(V1 "/health");
}

void
read_links(void)
{
    fake_clock_advance(api->settings->link_interval);
    run_round();
    while (link_reading_step(&api->links)) {
    }
}

json_t *
typed(const char *command)
{
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    g_autoptr(json_t) array = json_array();

    for (char **word = words; *word; word++) {
        json_array_append_new(array, json_string(*word));
    }

    g_autoptr(job_call_t) call = jobs_call_from_command(array, NULL, NULL);
    g_autoptr(settings_t) settings = settings_load(NULL);

    assert_non_null(call);
    return keep_json(job_call_outcome(call, &(struct job_context){.settings = settings,
                                                                  .planes = all_planes,
                                                                  .one = cloud.one,
                                                                  .actor = "tester"}));
}

static void
append_value(GString *text, const json_t *value)
{
    g_autofree char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);

    if (json_is_string(value)) {
        text_append_item(text, " ", json_string_value(value));
    } else {
        text_append_item(text, " ", dumped ? dumped : "absent");
    }
}

const char *
column(const json_t *array, const char *path)
{
    GString *text = g_string_new(NULL);

    assert_true(json_is_array(array));
    for (size_t i = 0; i < json_array_size(array); i++) {
        append_value(text, json_at(json_array_get(array, i), path));
    }
    return keep(g_string_free(text, FALSE));
}

const char *
members(const json_t *object, const char *paths)
{
    g_auto(GStrv) list = g_strsplit(paths, " ", -1);
    GString *text = g_string_new(NULL);

    for (char **path = list; *path; path++) {
        append_value(text, json_at(object, *path));
    }
    return keep(g_string_free(text, FALSE));
}

void
check_same_json(const json_t *a, const json_t *b, const char *file, int line)
{
    if (!json_equal(a, b)) {
        print_error("%s\nis not\n%s\n", (char *)keep(json_to_line(a)),
                    (char *)keep(json_to_line(b)));
        _fail(file, line);
    }
}

json_t *
check_answer(const struct answer *answer, int status, const char *phrase, const char *file,
             int line)
{
    if (answer->status != status) {
        print_error("the status is %d, not %d: %s\n", answer->status, status, answer->text);
        _fail(file, line);
    }
    if (phrase) {
        check_contains(json_text_at(answer->json, "error"), phrase, file, line);
    }
    return answer->json;
}

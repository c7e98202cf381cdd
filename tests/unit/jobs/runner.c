#include "unit/jobs/runner.h"

#include "util/text.h"

struct job_run last;

static GMutex mutex;

static void
complain(void *data G_GNUC_UNUSED, const char *line)
{
    g_mutex_lock(&mutex);
    g_string_append_printf(last.complaints, "%s\n", line);
    g_mutex_unlock(&mutex);
}

static void
preview(void *data G_GNUC_UNUSED, const struct job_report *plan)
{
    last.previewed_rows += (int)json_array_size(plan->rows);
}

static bool
ask(void *answer, const char *deed)
{
    g_string_append_printf(last.questions, "%s\n", deed);
    return *(char *)answer == 'y';
}

static void
forget(void)
{
    job_call_free(last.call);
    if (last.complaints) {
        g_string_free(last.complaints, TRUE);
        g_string_free(last.questions, TRUE);
    }
    last = (struct job_run){0};
}

enum exit_status
run(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *line = g_strdup_vprintf(format, arguments);
    g_autofree char *input = g_strdup(last.input);
    char answer = last.answer;
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) error = NULL;
    int used = 0;

    va_end(arguments);
    forget();
    last.complaints = g_string_new(NULL);
    last.questions = g_string_new(NULL);
    assert_true(g_shell_parse_argv(line, NULL, &words, NULL));

    const struct job_type *type = jobs_find_by_words((const char *const *)words, &used);
    struct job_context context = {
        .settings = cloud.settings,
        .planes = all_planes,
        .one = cloud.one,
        .actor = "tester",
        .caller = {.complain = complain, .preview = preview, .ask = answer ? ask : NULL},
        .data = &answer};

    assert_non_null(type);
    last.call = job_call_from_words(type, (const char *const *)words + used, &error);
    if (!last.call) {
        return job_complain_of(&context, error);
    }
    last.call->input = g_steal_pointer(&input);

    enum exit_status status = job_call_run(last.call, &context, &error);

    if (error) {
        job_complain_of(&context, error);
    }
    last.json = ((struct job_report *)last.call->result)->json;
    return status;
}

const char *
last_csv(void)
{
    g_autofree char *csv = job_report_csv(last.call->result);

    return g_intern_string(csv);
}

const char *
last_rows(const char *list, const char *keys)
{
    g_auto(GStrv) names = g_strsplit(keys, " ", -1);
    g_autoptr(GString) all = g_string_new(NULL);
    size_t index = 0;
    json_t *row = NULL;

    assert_true(json_is_array(json_at(last.json, list)));
    json_array_foreach (json_at(last.json, list), index, row) {
        g_autoptr(GString) cells = g_string_new(NULL);

        for (char **name = names; *name; name++) {
            const json_t *value = json_at(row, *name);

            assert_non_null(value);

            g_autofree char *dumped = json_dumps(value, JSON_ENCODE_ANY);
            const char *text = json_is_string(value) ? json_string_value(value) : dumped;

            text_append_item(cells, " ", json_is_null(value) ? "-" : text);
        }
        text_append_item(all, "; ", cells->str);
    }
    return g_intern_string(all->str);
}

const json_t *
last_row(const char *list, const char *key, const char *value)
{
    const json_t *found = NULL;
    size_t index = 0;
    json_t *row = NULL;

    json_array_foreach (json_at(last.json, list), index, row) {
        if (!found && g_strcmp0(json_text_at(row, key), value) == 0) {
            found = row;
        }
    }
    if (!found) {
        assert_string_equal(last_rows(list, key), value);
    }
    return found;
}

int
runner_teardown(void **state)
{
    forget();
    return cloud_teardown(state);
}

#include "operator.h"

#include "unit/support.h"

#include "jobs/list.h"
#include "planes/planes.h"

static json_t *outcome;

enum exit_status
operate_on(const char *input, const char *command)
{
    g_auto(GStrv) words = NULL;
    g_autoptr(json_t) list = json_array();
    g_autoptr(GError) error = NULL;

    assert_true(g_shell_parse_argv(command, NULL, &words, NULL));
    for (char **word = words; *word; word++) {
        json_array_append_new(list, json_string(*word));
    }
    json_array_append_new(list, json_string("--json"));

    g_autoptr(job_call_t) call = jobs_call_from_command(list, input, &error);
    const struct job_context context = {
        .settings = cloud.settings, .planes = all_planes, .one = cloud.one, .actor = "tester"};

    json_decref(outcome);
    if (call) {
        outcome = job_call_outcome(call, &context);
    } else {
        outcome = job_outcome_of_error(error);
    }
    return json_int_at(outcome, "exit", -1);
}

enum exit_status
operate(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *command = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    return operate_on(NULL, command);
}

const json_t *
last_result(void)
{
    return json_at(outcome, "result");
}

const char *
last_complaint(void)
{
    const char *text = json_text_at(outcome, "error");

    return text ? text : "";
}

void
check_status(enum exit_status status, enum exit_status wanted, const char *phrase, const char *file,
             int line)
{
    if (status != wanted || !strstr(last_complaint(), phrase)) {
        g_autofree char *text = json_to_line(outcome);

        print_error("wanted status %d and '%s', but got %s\n", wanted, phrase, text);
        _fail(file, line);
    }
}

json_t *
listed_tenant(const char *name)
{
    must("tenant list");

    const json_t *rows = json_at(last_result(), "tenants");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (g_str_equal(json_text_at(json_array_get(rows, i), "name"), name)) {
            return json_deep_copy(json_array_get(rows, i));
        }
    }
    return NULL;
}

struct fake_user *
add_user_with_group(const char *name)
{
    return fake_user_add(name, "secret", fake_oned_do("one.group.allocate", "s", name));
}

int
operator_teardown(void **state)
{
    g_clear_pointer(&outcome, json_decref);
    return cloud_teardown(state);
}

bool
cuts_every_call(void)
{
    return g_getenv("EVERY_CALL") != NULL;
}

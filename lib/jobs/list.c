#include "jobs/list.h"

#include "jobs/mode.h"

const struct job_type *const all_jobs[] = {
    &mode_job,
    NULL,
};

const struct job_type *
jobs_find(const char *name)
{
    for (const struct job_type *const *type = all_jobs; *type; type++) {
        if (g_str_equal((*type)->name, name)) {
            return *type;
        }
    }
    return NULL;
}

const struct job_type *
jobs_find_by_words(const char *const *words, int *used)
{
    if (!words[0] || strchr(words[0], ' ')) {
        return NULL;
    }

    const struct job_type *type = jobs_find(words[0]);
    g_autofree char *two = g_strjoin(" ", words[0], words[1], NULL);

    *used = type ? 1 : 2;
    return type ? type : jobs_find(two);
}

struct job_call *
jobs_call_from_command(const json_t *command, const char *input, GError **error)
{
    g_autofree const char **words = g_new0(const char *, json_array_size(command) + 1);
    int used = 0;

    for (size_t i = 0; i < json_array_size(command); i++) {
        words[i] = json_string_value(json_array_get(command, i));
        if (!words[i]) {
            error_set(error, ERROR_USAGE, "word %zu of the command is not a text", i + 1);
            return NULL;
        }
    }

    const struct job_type *type = jobs_find_by_words(words, &used);

    if (!type) {
        error_set(error, ERROR_USAGE, "'%.80s' is not a command", words[0] ? words[0] : "");
        return NULL;
    }

    struct job_call *call = job_call_from_words(type, words + used, error);

    if (call) {
        call->input = g_strdup(input);
    }
    return call;
}

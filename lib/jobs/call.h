/* One run of a job, whose request is read from words or from JSON by the job's table of members. */
#pragma once

#include "jobs/job.h"

struct job_call {
    const struct job_type *type;
    void *request;
    void *result;
    enum job_format format;
    char *input; /* The content of the file "-", or NULL. */
    char *help;  /* Set if the words asked for --help.  Then there is nothing to run. */
};
typedef struct job_call job_call_t;

/* 'words' are those after the job's name, and end with NULL. */
struct job_call *job_call_from_words(const struct job_type *type, const char *const *words,
                                     GError **error);

/* 'values' is an object of the request's members, and perhaps "csv".  Without that, the format is
 * JSON.  A list may be one value, and a text a number. */
struct job_call *job_call_from_json(const struct job_type *type, const json_t *values,
                                    GError **error);

void job_call_free(struct job_call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_call_t, job_call_free)

/* Runs it, once, with the call's own format and input.  As 'run' of struct job_type. */
enum exit_status job_call_run(struct job_call *call, const struct job_context *context,
                              GError **error);

/* Runs it with nobody to ask and no files to read, and returns {"exit", "result", "error"}: the
 * exit status, the JSON or the text of the CSV or null, and the lines of complaint or null.  The
 * context's 'caller' is not used. */
json_t *job_call_outcome(struct job_call *call, const struct job_context *context);

/* The same for a request that could not be read. */
json_t *job_outcome_of_error(const GError *error);

/* The job's arguments as the help shows them, such as "NAME" or "[FILE...]"; or "". */
const char *job_arguments_text(const struct job_type *type);

/* A job is all that one command or one route of the API does.  It has a typed request and a typed
 * result.  It prints nothing, never exits and keeps no state between calls, so any thread may run
 * one.
 *
 * A job's header declares its request, its result, a function between them, and a struct job_type,
 * by which call.h makes the request from a command line or from JSON. */
#pragma once

#include "sync/sync.h"
#include "util/json.h"

/* What a job reports.  It is the first member of each result. */
struct job_report {
    json_t *json; /* What --json prints.  NULL if the job ended before it had anything to say. */
    json_t *rows; /* Flat objects, for a table or CSV; NULL if there is no table. */
    char **columns;
    char *csv; /* If set, what --csv prints instead of the rows. */
};

/* Takes 'rows', which also become the member 'name' of the JSON.  'columns' ends with NULL. */
void job_report_rows(struct job_report *report, const char *name, json_t *rows,
                     const char *const *columns);

/* The same, for a job that makes its own JSON afterwards. */
void job_report_table(struct job_report *report, json_t *rows, const char *const *columns);

/* Gives its table a last column. */
void job_report_add_column(struct job_report *report, const char *name);

/* NULL if there is no table. */
char *job_report_csv(const struct job_report *report);
void job_report_clear(struct job_report *report);

enum job_format {
    JOB_FORMAT_TEXT,
    JOB_FORMAT_JSON,
    JOB_FORMAT_CSV
};

/* How a job reaches whoever runs it.  Each function gets the context's 'data', and may be NULL. */
struct job_caller {
    /* One line of warning, or of an error that does not end the job.  From any thread. */
    void (*complain)(void *data, const char *line);

    /* One line on how a long job is going.  From any thread. */
    void (*progress)(void *data, const char *line);

    /* What the job is about to do. */
    void (*preview)(void *data, const struct job_report *plan);

    /* Asks a person whether to go on; 'deed' completes "This ...".  NULL if nobody can answer. */
    bool (*ask)(void *data, const char *deed);

    /* Reads a file that the request names.  NULL if the request may name none. */
    char *(*read_file)(void *data, const char *path, size_t max_bytes, GError **error);
};

struct job_context {
    const struct settings *settings;
    const struct plane *const *planes; /* Ends with NULL. */
    struct one *one;
    const GError *no_oned; /* Why 'one' is NULL, for a job that can do without. */
    const char *actor;     /* For the audit log. */
    const char *input;     /* If set, the content of the file "-". */
    enum job_format format;
    struct job_caller caller;
    void *data;
};

void job_complain(const struct job_context *context, const char *format, ...) G_GNUC_PRINTF(2, 3);
void job_progress(const struct job_context *context, const char *format, ...) G_GNUC_PRINTF(2, 3);
void job_preview(const struct job_context *context, const struct job_report *plan);

/* Complains of 'error', and returns the exit status that it stands for. */
enum exit_status job_complain_of(const struct job_context *context, const GError *error);

/* True with 'yes'.  Otherwise it asks, and is false if nobody can answer. */
bool job_confirm(const struct job_context *context, bool yes, const char *deed);

/* The text of a file that the request names.  Any failure is ERROR_USAGE. */
char *job_read_file(const struct job_context *context, const char *path, size_t max_bytes,
                    GError **error);

/* For a daemon's calls to oned.  Each step of a job has its own deadline.  This one bounds their
 * number, since no job goes far without oned. */
deadline_t job_deadline(const struct settings *settings);

/* For all planes, and without the cloud's wiring. */
struct sync job_sync_of(const struct job_context *context);

/* A failure outweighs an unknown. */
enum exit_status job_worse_status(enum exit_status a, enum exit_status b);

/* How a member of a request is given, and its type.  Only lists may be given different values. */
enum job_member_kind {
    JOB_FLAG,          /* bool */
    JOB_TEXT,          /* char *, NULL if not given. */
    JOB_OPTIONAL_TEXT, /* The same, and empty if the option has no value. */
    JOB_PATH,          /* char *, in any encoding. */
    JOB_LIST,          /* char **, NULL if not given. */
    JOB_COMMA_LIST,    /* char *, with commas between the values. */
    JOB_NUMBER,        /* int, one below the range if not given. */

    /* The words that are no options.  A job has at most one such member. */
    JOB_ARGUMENT,          /* char * */
    JOB_OPTIONAL_ARGUMENT, /* char * */
    JOB_FILE,              /* char *, optional.  JSON gives the file's content, and this is "-". */
    JOB_FILES,             /* char **, NULL if there is none.  Likewise. */
    JOB_WORDS,             /* char **, NULL if there is none. */
};

struct job_range {
    int min, max;
    const char *what; /* Completes "... is not". */
};

extern const struct job_range job_range_vm;    /* -1 if not given. */
extern const struct job_range job_range_count; /* 1 to 1024, and 0 if not given. */

struct job_member {
    const char *name; /* Of the option.  In JSON, each '-' is a '_'. */
    enum job_member_kind kind;
    size_t offset; /* In the request. */
    const char *help;
    const char *placeholder;       /* Stands for the value in the help.  A flag has none, */
    const char *example;           /* and no example of a value. */
    const struct job_range *range; /* Of a JOB_NUMBER. */
};

/* Rows of a table of members, for a request of the type 'request'. */
#define JOB_MEMBER(request, field, name, kind, placeholder, example, help)                         \
    {                                                                                              \
        name, kind, offsetof(request, field), help, placeholder, example, NULL                     \
    }
#define JOB_FLAG_MEMBER(request, field, name, help)                                                \
    JOB_MEMBER(request, field, name, JOB_FLAG, NULL, NULL, help)
#define JOB_NUMBER_MEMBER(request, field, name, range, placeholder, example, help)                 \
    {                                                                                              \
        name, JOB_NUMBER, offsetof(request, field), help, placeholder, example, range              \
    }

struct job_type {
    const char *name; /* The command's one or two words. */
    const char *summary;
    const char *example;              /* What may follow those words. */
    const struct job_member *members; /* Ends with one that has no name.  May be NULL. */
    bool has_csv;
    size_t request_size;
    size_t result_size;

    /* Fills in 'result', which is zeroed, and returns the exit status.  With *error set, the status
     * is that error's; the result may still have a report, such as a plan that was not carried out.
     * 'error' is never NULL. */
    enum exit_status (*run)(const struct job_context *, const void *request, void *result,
                            GError **error);

    /* Frees what the result has besides its report.  May be NULL. */
    void (*clear)(void *result);

    /* Whether this request can be served without oned's credentials.  NULL means never. */
    bool (*works_without_oned)(const void *request);
};

/* Defines FUNCTION_untyped(), for the 'run' of a job_type. */
#define JOB_DEFINE_RUN(function)                                                                   \
    static enum exit_status function##_untyped(const struct job_context *context,                  \
                                               const void *request, void *result, GError **error)  \
    {                                                                                              \
        return function(context, request, result, error);                                          \
    }

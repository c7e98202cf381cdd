/* Runs the library's jobs, as the command does: each with the settings and the fabrics as they are
 * now, and on a connection to oned of its own.
 *
 * An outcome is {"exit", "result", "error"}, as job_call_outcome() has it. */
#pragma once

#include "jobs/job.h"
#include "server.h"

/* For a job that has failed without a complaint. */
#define FAULT_IS_LEFT "a fault is left, or something is unknown; the result says which"

/* What a job needs of the site.  'context' points into it. */
struct job_environment {
    struct job_context context;
    struct settings *settings;
    struct one *connection;
    struct one bounded;
    GError *no_oned;
};
typedef struct job_environment job_environment_t;

/* 'environment' must be zeroed, and 'actor' must outlive it.  It is no failure that oned's
 * credentials are missing; context.one is then NULL. */
bool runner_prepare(const char *actor, struct job_environment *environment, GError **error);
void job_environment_clear(struct job_environment *environment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job_environment_t, job_environment_clear)

/* The outcome of the job with that name and request, in the daemon's own name. */
json_t *runner_run(const char *name, const json_t *values);

/* The outcome of an operation's "command" and "input", in its "actor"'s name. */
json_t *runner_run_operation(const json_t *operation);

/* For a job that changes nothing; only a few run at once.  It fails if the job has no result.  A
 * result in JSON has the complaints as its "warning".  With 'shared', others who ask the same may
 * get the same outcome. */
json_t *runner_read(const struct server *server, const char *name, const json_t *values,
                    bool shared, GError **error);

/* The error that an outcome's exit status and complaint stand for. */
void runner_explain(const json_t *outcome, GError **error);

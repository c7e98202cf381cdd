/* One request to the API, as a route's handler sees it, and what its reply is to be. */
#pragma once

#include "server.h"

struct identity {
    int uid; /* -1 for nobody. */
    char *name;
    json_t *groups;
    bool is_operator;
};

struct call {
    struct server *server;
    const char *method;
    char *path;
    const char *query; /* Still encoded, or NULL. */
    const GString *body;
    const char *peer; /* The client's address. */
    const char *authorization;
    const char *idempotency_key;
    bool wants_async;

    const json_t *route; /* Its operation in the OpenAPI document. */
    json_t *values;      /* The checked parameters and members of the body. */
    struct identity who;

    /* For the reply.  With an error, a status of 0 follows from the error's code. */
    unsigned status;
    const char *content_type; /* If set, the handler returns a string, which is sent as it is. */
    char *location;
    json_t *outcome; /* Of the job behind a report, as runner_run() gives it. */
};
typedef struct call call_t;

void call_clear(struct call *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(call_t, call_clear)

/* Returns the reply's body, or NULL with an error.  'error' is never NULL. */
typedef json_t *handler_fn(struct call *call, GError **error);

/* Sets the status and the error, and returns NULL. */
json_t *refuse(struct call *call, unsigned status, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The HTTP status that stands for a job's exit status. */
unsigned http_status_of_exit(int exit_status);

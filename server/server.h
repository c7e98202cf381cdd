/* What the parts of onefabricd share. */
#pragma once

#include "one/client.h"
#include "util/json.h"
#include "util/settings.h"

struct server {
    const struct settings *settings; /* As at the start.  Fabrics are read anew for each use. */
    struct one *one;
    json_t *openapi;
    gint stopping;
};

struct identity {
    int uid; /* -1 for nobody. */
    char *name;
    json_t *groups;
    bool is_operator;
};

/* One request, and what its reply is to be. */
struct call {
    struct server *server;
    const char *method;
    char *path;
    char *query; /* Still encoded, or NULL. */
    GString *body;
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
    json_t *outcome; /* Of the command behind a report, as commands_run() gives it. */
};

typedef json_t *handler_fn(struct call *call, GError **error);

/* Sets the status and the error, and returns NULL. */
json_t *refuse(struct call *call, unsigned status, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The present time in the audit log's format. */
json_t *server_now(void);

/* "alice@MACHINE", for the audit log. */
char *server_actor(const char *name);

static inline bool
server_is_stopping(const struct server *server)
{
    return g_atomic_int_get(&server->stopping);
}

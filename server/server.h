/* What the parts of onefabricd share.  daemon.h makes and frees it. */
#pragma once

#include "one/client.h"
#include "util/json.h"
#include "util/settings.h"

struct server {
    const struct settings *settings; /* As at the start.  Each job reads its own. */
    struct one *one;
    json_t *openapi;
    char *console_dir;
    gint stopping;

    /* Each belongs to the module of its name, and any thread may use it. */
    struct cache *cache;
    struct last_round *last_round;
    struct link_watch *links;
    struct operations *operations;
    struct sessions *sessions;
    struct sign_ins *sign_ins;
    struct thread_limit *readers; /* Bounds the jobs that run for reports. */
};

/* The name under which the daemon's own work is logged. */
#define DAEMON_USER "onefabricd"

/* The present time in the audit log's format. */
json_t *server_now(void);

/* "alice@MACHINE", for the audit log. */
char *server_actor(const char *name);

/* The first object in the array whose member 'key' is that text, or NULL. */
json_t *find_by(const json_t *array, const char *key, const char *text);

/* An object with just these members of 'whole'; those that it lacks are null. */
json_t *excerpt(const json_t *whole, const char *const *keys);

static inline bool
server_is_stopping(const struct server *server)
{
    return g_atomic_int_get(&server->stopping);
}

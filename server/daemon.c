#include "daemon.h"

#include "cache.h"
#include "last_round.h"
#include "limit.h"
#include "openapi.h"
#include "operations.h"
#include "sessions.h"
#include "sign_ins.h"
#include "watch/links.h"

#define MAX_READERS 4

struct server *
daemon_new(const struct settings *settings, const char *data_dir, GError **error)
{
    g_autoptr(one_t) one = one_open(settings->connect_timeout, error);

    if (!one) {
        return NULL;
    }

    json_t *openapi = openapi_load(data_dir, error);

    if (!openapi) {
        return NULL;
    }

    struct server *server = g_new0(struct server, 1);

    server->settings = settings;
    server->one = g_steal_pointer(&one);
    server->openapi = openapi;
    server->console_dir = g_build_filename(data_dir, "console", NULL);
    server->cache = cache_new();
    server->last_round = last_round_new();
    server->links = link_watch_new(settings);
    server->operations = operations_new();
    server->sessions = sessions_new();
    server->sign_ins = sign_ins_new();
    server->readers = limit_new(MAX_READERS);
    return server;
}

void
daemon_stop(struct server *server)
{
    g_atomic_int_set(&server->stopping, TRUE);
    operations_wake(server->operations);
}

void
daemon_free(struct server *server)
{
    limit_free(server->readers);
    sign_ins_free(server->sign_ins);
    sessions_free(server->sessions);
    operations_free(server->operations);
    link_watch_free(server->links);
    last_round_free(server->last_round);
    cache_free(server->cache);
    g_free(server->console_dir);
    json_decref(server->openapi);
    one_close(server->one);
    g_free(server);
}

#include "fabrics.h"

#include "cache.h"
#include "jobs/fabric_options.h"
#include "jobs/fabrics.h"
#include "last_round.h"

struct fabric_query {
    const struct settings *settings;
    const char *name;
};

static json_t *
ask_now(const void *pointer, GError **error)
{
    const struct fabric_query *query = pointer;

    return fabric_ask(query->settings, query->name, error);
}

json_t *
fabrics_ask(const struct server *server, const char *name, GError **error)
{
    g_autofree char *key = g_strconcat("fabric ", name, NULL);

    return cache_get(server->cache, key, ask_now, &(struct fabric_query){server->settings, name},
                     error);
}

json_t *
fabrics_list(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) round = last_round_get(call->server);

    return json_pack("{s:o}", "fabrics",
                     fabric_rows(json_at(round, "fabrics"), "this daemon has not asked it yet"));
}

json_t *
fabrics_add(const struct call *call, const json_t *values, GError **error)
{
    const struct server *server = call->server;
    g_autofree char *actor = server_actor(call->who.name);
    struct job_context context = {
        .settings = server->settings, .planes = all_planes, .one = server->one, .actor = actor};
    struct fabric_add_request request = {
        .fabric = fabric_options_from_json(values),
        .dry_run = json_is_true(json_at(values, "dry_run")),
    };
    struct job_report result = {0};

    if (job_fabric_add(&context, &request, &result, error) == STATUS_OK && !request.dry_run) {
        cache_flush(server->cache);
        last_round_ask_again(server);
    }

    json_t *row = json_incref(result.json);

    job_report_clear(&result);
    return row;
}

json_t *
fabrics_register(struct call *call, GError **error)
{
    json_t *row = fabrics_add(call, call->values, error);

    if (json_at(row, "next")) {
        call->status = 201;
    }
    return row;
}

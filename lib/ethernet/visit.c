#include "ethernet/visit.h"

struct ssh_target
visit_target(const struct settings *settings, const char *address)
{
    return (struct ssh_target){address, settings->leaf_key, settings->leaf_user,
                               settings->leaf_known_hosts, settings->leaf_ssh_port};
}

struct visit *
visit_begin(const struct settings *settings, const char *address, const char *key, GError **error)
{
    g_autoptr(visit_t) visit = g_new0(struct visit, 1);
    struct ssh_target target = visit_target(settings, address);

    target.key = key ? key : target.key;
    visit->api = settings->leaf_api == LEAF_API_CLI ? &nvue_cli : &nvue_rest;
    visit->nvue.connection = ssh_open(&target, deadline_in(settings->connect_timeout), error);
    visit->nvue.deadline = deadline_in(settings->leaf_timeout);
    return visit->nvue.connection ? g_steal_pointer(&visit) : NULL;
}

bool
visit_read_tree(struct visit *visit, GError **error)
{
    g_autoptr(json_t) applied = visit->api->read_applied(&visit->nvue, error);

    visit->tree = applied ? tree_new(applied, error) : NULL;
    return visit->tree != NULL;
}

struct visit *
visit_leaf(const struct settings *settings, const char *address, GError **error)
{
    g_autoptr(visit_t) visit = visit_begin(settings, address, NULL, error);

    if (!visit || !visit_read_tree(visit, error)) {
        g_prefix_error(error, "leaf %s: ", address);
        return NULL;
    }
    return g_steal_pointer(&visit);
}

void
visit_end(struct visit *visit)
{
    if (visit) {
        tree_free(visit->tree);
        ssh_close(visit->nvue.connection);
        g_free(visit);
    }
}

#include "planes/ethernet/visit.h"

static json_t *
read_port(struct visit_nvue *nvue, const char *port, GError **error)
{
    return leaf_session_read_port(nvue->session, port, nvue->deadline, error);
}

struct visit *
visit_begin(const struct settings *settings, const char *address, const char *key, GError **error)
{
    static const struct visit_api api = {read_port};
    struct leaf_session *session =
        leaf_session_open(settings, address, key, deadline_in(settings->sync_timeout), error);

    if (!session) {
        return NULL;
    }

    struct visit visit = {
        &api, {session, session->nvue.connection, deadline_in(settings->leaf_timeout)}, NULL};

    return g_memdup2(&visit, sizeof visit);
}

bool
visit_read_tree(struct visit *visit, GError **error)
{
    visit->tree = leaf_session_read_tree(visit->nvue.session, visit->nvue.deadline, error);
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
        leaf_session_close(visit->nvue.session);
        g_free(visit);
    }
}

#include "planes/ethernet/visit.h"

#include "planes/ethernet/pace.h"
#include "util/each.h"
#include "util/parallel.h"

struct ssh_target
visit_target(const struct settings *settings, const char *address)
{
    return (struct ssh_target){address, settings->leaf_key, settings->leaf_user,
                               settings->leaf_known_hosts, settings->leaf_ssh_port};
}

struct ssh_connection *
visit_connect(const struct settings *settings, const struct ssh_target *target, deadline_t deadline,
              GError **error)
{
    return pace_login(settings, target->host, deadline, error)
               ? ssh_open(target, deadline_within(deadline, settings->connect_timeout), error)
               : NULL;
}

struct visit *
visit_begin(const struct settings *settings, const char *address, const char *key, GError **error)
{
    g_autoptr(visit_t) visit = g_new0(struct visit, 1);
    struct ssh_target target = visit_target(settings, address);

    target.key = key ? key : target.key;
    visit->api = settings->leaf_api == LEAF_API_CLI ? &nvue_cli : &nvue_rest;
    visit->nvue.connection =
        visit_connect(settings, &target, deadline_in(settings->sync_timeout), error);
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

struct reading {
    const char *address;
    struct tree *tree;
    GError *error;
};

static void
read_leaf(void *item, void *settings)
{
    struct reading *reading = item;
    g_autoptr(visit_t) visit = visit_leaf(settings, reading->address, &reading->error);

    reading->tree = visit ? g_steal_pointer(&visit->tree) : NULL;
}

GPtrArray *
visit_trees(const struct settings *settings, const GPtrArray *addresses, GError **error)
{
    g_autoptr(GPtrArray) readings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) trees = g_ptr_array_new_with_free_func((GDestroyNotify)tree_free);
    bool ok = true;

    FOR_EACH (char, address, addresses) {
        g_ptr_array_add(readings,
                        g_memdup2(&(struct reading){.address = address}, sizeof(struct reading)));
    }
    parallel_each(readings, PARALLEL_CONNECTIONS, read_leaf, (void *)settings);
    FOR_EACH (struct reading, reading, readings) {
        g_ptr_array_add(trees, reading->tree);
        if (reading->error) {
            g_propagate_error(ok ? error : NULL, reading->error);
            ok = false;
        }
    }
    return ok ? g_steal_pointer(&trees) : NULL;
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

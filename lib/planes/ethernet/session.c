#include "planes/ethernet/session.h"

#include "planes/ethernet/pace.h"
#include "planes/ethernet/release.h"
#include "planes/ethernet/settings.h"
#include "util/each.h"
#include "util/parallel.h"
#include "util/ssh_kept.h"

/* So many cost a switch less one by one than its list of all interfaces does. */
#define FEW_PORTS 4

#define NVUED_POLL_MS 500
#define MARK "@@"

struct ssh_target
leaf_ssh_target(const struct settings *settings, const char *address)
{
    return (struct ssh_target){address, settings->leaf_key, ethernet_config(settings)->leaf_user,
                               settings->leaf_known_hosts,
                               ethernet_config(settings)->leaf_ssh_port};
}

static struct leaf_session *
open_session(const struct settings *settings, const char *address, const char *key,
             const GPtrArray *ports, deadline_t deadline, GError **error)
{
    g_autoptr(leaf_session_t) session = g_new0(struct leaf_session, 1);
    struct ssh_target target = leaf_ssh_target(settings, address);

    if (key) {
        target.key = key;
    }
    session->api = ethernet_config(settings)->leaf_api == LEAF_API_CLI ? &nvue_cli : &nvue_rest;
    session->nvue.accept_warnings = ethernet_config(settings)->leaf_warnings == WARNINGS_ACCEPT;
    session->nvue.connection = ssh_kept_take(&target, deadline);
    if (!session->nvue.connection && pace_login(settings, address, ports, deadline, error)) {
        session->nvue.connection =
            ssh_open(&target, deadline_within(deadline, settings->connect_timeout), error);
    }
    if (!session->nvue.connection) {
        return NULL;
    }
    return g_steal_pointer(&session);
}

struct leaf_session *
leaf_session_open(const struct settings *settings, const char *address, const char *key,
                  deadline_t deadline, GError **error)
{
    return open_session(settings, address, key, NULL, deadline, error);
}

struct leaf_session *
leaf_session_open_for(const struct settings *settings, const char *address, const GPtrArray *ports,
                      deadline_t deadline, GError **error)
{
    return open_session(settings, address, NULL, ports, deadline, error);
}

void
leaf_session_close(struct leaf_session *session)
{
    if (session) {
        ssh_kept_return(session->nvue.connection);
        g_free(session->nvue.revision);
        g_free(session->release);
        g_free(session);
    }
}

bool
leaf_session_await_nvued(struct leaf_session *session, deadline_t deadline, GError **error)
{
    if (!session->nvue.is_absent) {
        return false;
    }
    session->nvue.is_absent = false;
    if (deadline_ms_left(deadline) < 2 * NVUED_POLL_MS) {
        /* It has had its time, so there is no use in another attempt. */
        if (error && *error) {
            (*error)->code = ERROR_UNKNOWN;
        }
        return false;
    }
    g_clear_error(error);
    deadline_pause(deadline, NVUED_POLL_MS);
    return true;
}

/* Fails only if the leaf is lost.  If it will not tell, the shape of its configuration may. */
static bool
ask_for_release(struct leaf_session *session, deadline_t deadline, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) system = session->api->read_system(&session->nvue, deadline, &cause);

    if (cause && (error_is(cause, ERROR_RETRY) || deadline_passed(deadline))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    session->release = g_strdup(release_in_system(system));
    return true;
}

static struct tree *
read_tree(struct leaf_session *session, deadline_t deadline, GError **error)
{
    g_autoptr(json_t) applied = session->api->read_applied(&session->nvue, deadline, error);

    if (!applied) {
        return NULL;
    }
    if (!tree_release_in(applied) && !session->release &&
        !ask_for_release(session, deadline, error)) {
        return NULL;
    }
    return tree_new_of_release(applied, session->release, error);
}

struct tree *
leaf_session_read_tree(struct leaf_session *session, deadline_t deadline, GError **error)
{
    struct tree *tree = NULL;

    do {
        tree = read_tree(session, deadline, error);
    } while (!tree && leaf_session_await_nvued(session, deadline, error));
    return tree;
}

/* The apply id of the revision 'applied' would not do: it stays while another revision runs and
 * waits to be confirmed. */
char *
leaf_session_read_revision(struct leaf_session *session, deadline_t deadline, GError **error)
{
    g_autofree char *revisions = session->api->list_revisions(&session->nvue, deadline, error);

    if (!revisions) {
        return NULL;
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, revisions, -1);
}

json_t *
leaf_session_read_ports(struct leaf_session *session, const GPtrArray *names,
                        bool (*is_enough)(const json_t *listed), deadline_t deadline,
                        GError **error)
{
    g_autoptr(json_t) ports = json_object();
    g_autoptr(json_t) listing = NULL;
    g_autoptr(GError) cause = NULL;

    if (names->len > FEW_PORTS) {
        listing = session->api->list_ports(&session->nvue, deadline, &cause);
    }
    /* A large switch may fail to make the list, and still answer for each port. */
    if (cause && (error_is(cause, ERROR_RETRY) || deadline_passed(deadline))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    FOR_EACH (char, name, names) {
        json_t *listed = json_object_get(listing, name);

        if (listed && (!is_enough || is_enough(listed))) {
            json_object_set(ports, name, listed);
            continue;
        }
        g_clear_error(&cause);

        json_t *port = session->api->read_port(&session->nvue, name, deadline, &cause);

        if (port) {
            json_object_set_new(ports, name, port);
        } else if (!error_is(cause, ERROR_NOT_FOUND)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
    return g_steal_pointer(&ports);
}

json_t *
leaf_session_read_state(struct leaf_session *session, const char *path, const char *view,
                        deadline_t deadline, GError **error)
{
    json_t *state = NULL;

    do {
        state = session->api->read_state(&session->nvue, path, view, deadline, error);
    } while (!state && leaf_session_await_nvued(session, deadline, error));
    return state;
}

char **
leaf_session_run(struct leaf_session *session, const char *const *commands, deadline_t deadline,
                 GError **error)
{
    guint expected = g_strv_length((char **)commands);
    g_autofree char *list = g_strjoinv(" && echo " MARK " && ", (char **)commands);
    g_autofree char *command = g_strconcat("PATH=$PATH:/usr/sbin:/sbin && ", list, NULL);
    g_autoptr(stream_t) stream = ssh_start(session->nvue.connection, command, deadline, error);

    if (!stream || !stream_finish(stream, NULL, deadline, error)) {
        return NULL;
    }
    if (stream->status < 0) {
        error_set(error, ERROR_RETRY, "the connection was cut");
        return NULL;
    }

    g_auto(GStrv) parts = g_strsplit(stream->out->str, MARK "\n", (int)expected + 1);
    guint count = CLAMP(g_strv_length(parts), 1, expected);

    if (stream->status != 0 || g_strv_length(parts) != expected) {
        error_set(error, ERROR_UNKNOWN, "'%s' failed there: %.200s", commands[count - 1],
                  stream->err->str);
        return NULL;
    }
    return g_steal_pointer(&parts);
}

struct tree *
leaf_read_tree(const struct settings *settings, const char *address, struct leaf_session **kept,
               GError **error)
{
    g_autoptr(leaf_session_t) session =
        leaf_session_open(settings, address, NULL, deadline_in(settings->sync_timeout), error);
    struct tree *tree = NULL;

    if (session) {
        tree = leaf_session_read_tree(session, deadline_in(settings->leaf_timeout), error);
    }
    if (!tree) {
        g_prefix_error(error, "leaf %s: ", address);
    } else if (kept) {
        *kept = g_steal_pointer(&session);
    }
    return tree;
}

struct leaf_tree_query {
    const char *address;
    struct tree *tree;
    GError *error;
};

static void
run_query(void *item, void *settings)
{
    struct leaf_tree_query *query = item;

    query->tree = leaf_read_tree(settings, query->address, NULL, &query->error);
}

GPtrArray *
leaves_read_trees(const struct settings *settings, const GPtrArray *addresses, GError **error)
{
    g_autoptr(GPtrArray) queries = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) trees = g_ptr_array_new_with_free_func((GDestroyNotify)tree_free);
    GError *first_error = NULL;

    FOR_EACH (char, address, addresses) {
        struct leaf_tree_query query = {.address = address};

        g_ptr_array_add(queries, g_memdup2(&query, sizeof query));
    }
    parallel_each(queries, PARALLEL_CONNECTIONS, run_query, (void *)settings);
    FOR_EACH (struct leaf_tree_query, query, queries) {
        g_ptr_array_add(trees, query->tree);
        if (first_error) {
            g_clear_error(&query->error);
        } else {
            first_error = query->error;
        }
    }
    if (first_error) {
        g_propagate_error(error, first_error);
        return NULL;
    }
    return g_steal_pointer(&trees);
}

#include "remote/remote.h"

#include "remote/protocol.h"
#include "util/process.h"
#include "util/ssh.h"

struct remote {
    struct host_link link;
    GMutex mutex;
    struct ssh_connection *connection;
    struct stream *stream; /* NULL after a call went unanswered. */
};

static json_t *
link_call(struct host_link *link, const char *action, json_t *arguments, deadline_t deadline,
          GError **error)
{
    return remote_call((struct remote *)link, action, arguments, deadline, error);
}

static struct remote *
remote_new(struct ssh_connection *connection, struct stream *stream)
{
    if (!stream) {
        ssh_close(connection);
        return NULL;
    }

    struct remote *remote = g_new0(struct remote, 1);

    remote->link.call = link_call;
    g_mutex_init(&remote->mutex);
    remote->connection = connection;
    remote->stream = stream;
    return remote;
}

struct remote *
remote_open(const char *host_name, const struct settings *settings, deadline_t deadline,
            GError **error)
{
    g_autofree char *program = g_build_filename(settings->remotes_dir, "onefabric", "host", NULL);
    g_autofree char *quoted = g_shell_quote(program);
    g_autofree char *command = g_strdup_printf("exec %s serve", quoted);
    deadline_t limit = deadline_within(deadline, settings->connect_timeout);
    struct ssh_connection *connection =
        ssh_open(&(struct ssh_target){.host = host_name}, limit, error);

    return connection ? remote_new(connection, ssh_start(connection, command, limit, error)) : NULL;
}

struct remote *
remote_open_here(const char *program, GError **error)
{
    return remote_new(NULL, process_start((const char *[]){program, "serve", NULL}, error));
}

void
remote_close(struct remote *remote)
{
    if (!remote) {
        return;
    }
    if (remote->stream) {
        stream_finish(remote->stream, NULL, deadline_in(REMOTE_GRACE_SECONDS), NULL);
    }
    stream_free(remote->stream);
    ssh_close(remote->connection);
    g_mutex_clear(&remote->mutex);
    g_free(remote);
}

struct host_link *
remote_link(struct remote *remote)
{
    return remote ? &remote->link : NULL;
}

static char *
exchange(struct stream *stream, const char *request, deadline_t deadline, GError **error)
{
    if (!stream_write(stream, request, deadline, error)) {
        return NULL;
    }
    for (;;) {
        g_autofree char *line = stream_read_line(stream, deadline, error);

        /* A login script may print before the program starts. */
        if (!line || line[0] == '{') {
            return g_steal_pointer(&line);
        }
    }
}

json_t *
remote_call(struct remote *remote, const char *action, json_t *arguments, deadline_t deadline,
            GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&remote->mutex);
    int timeout = deadline_seconds_left(deadline);
    g_autofree char *request = remote_encode_request(action, arguments, timeout);
    g_autoptr(GError) cause = NULL;

    if (!remote->stream) {
        error_set(error, ERROR_UNKNOWN, "the connection to the host was lost");
        return NULL;
    }

    g_autofree char *reply =
        exchange(remote->stream, request, deadline_in(timeout + REMOTE_GRACE_SECONDS), &cause);

    if (!reply) {
        error_set(error, ERROR_UNKNOWN, "the host's action '%s' did not finish: %s", action,
                  cause->message);
        g_clear_pointer(&remote->stream, stream_free);
        return NULL;
    }
    return remote_decode_reply(reply, error);
}

bool
remote_lock(struct remote *remote, deadline_t deadline, int lease, GError **error)
{
    g_autoptr(json_t) result =
        remote_call(remote, "lock", json_pack("{s:i}", "lease", lease), deadline, error);

    return result != NULL;
}

bool
remote_is_alive(struct remote *remote)
{
    /* A call under way will find out by itself, and may take long. */
    if (!g_mutex_trylock(&remote->mutex)) {
        return true;
    }

    bool alive = remote->stream && stream_is_running(remote->stream);

    g_mutex_unlock(&remote->mutex);
    return alive;
}

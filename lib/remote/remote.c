#include "remote/remote.h"

#include "remote/program.h"

struct remote {
    struct host_link link;
    GMutex mutex;
    void *connection;
};

static const struct remote_class *current = &remote_program_class;

void
remote_use(const struct remote_class *class)
{
    current = class;
}

static json_t *
link_call(struct host_link *link, const char *action, json_t *arguments, deadline_t deadline,
          GError **error)
{
    return remote_call((struct remote *)link, action, arguments, deadline, error);
}

static struct remote *
remote_new(void *connection)
{
    if (!connection) {
        return NULL;
    }

    struct remote *remote = g_new0(struct remote, 1);

    remote->link.call = link_call;
    g_mutex_init(&remote->mutex);
    remote->connection = connection;
    return remote;
}

struct remote *
remote_open(const char *host_name, const struct settings *settings, deadline_t deadline,
            GError **error)
{
    return remote_new(current->open(host_name, settings, deadline, error));
}

struct remote *
remote_open_here(const char *program, GError **error)
{
    return remote_new(current->open_here(program, error));
}

void
remote_close(struct remote *remote)
{
    if (remote) {
        current->close(remote->connection);
        g_mutex_clear(&remote->mutex);
        g_free(remote);
    }
}

struct host_link *
remote_link(struct remote *remote)
{
    return remote ? &remote->link : NULL;
}

json_t *
remote_call(struct remote *remote, const char *action, json_t *arguments, deadline_t deadline,
            GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&remote->mutex);
    g_autoptr(json_t) taken = arguments;

    if (!taken) {
        taken = json_object();
    }
    return current->call(remote->connection, action, taken, deadline, error);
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

    bool alive = current->is_alive(remote->connection);

    g_mutex_unlock(&remote->mutex);
    return alive;
}

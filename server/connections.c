#include "connections.h"

#include <sys/socket.h>

#include "util/deadline.h"

#define WATCH_INTERVAL (250 * G_TIME_SPAN_MILLISECOND)

struct connection {
    int socket;
    char *peer;
    deadline_t deadline;
    bool has_ended;
    GQueue *queue; /* The one that it is in, or NULL. */
    GList link;
};

struct connections {
    GMutex mutex;
    GQueue awaited; /* The one that has been waited for longest comes first. */
    GQueue answered;
    GThread *watcher;
    GCond stop_asked;
    bool stopping;
};

static void
move_to(struct connection *connection, GQueue *queue)
{
    if (connection->queue) {
        g_queue_unlink(connection->queue, &connection->link);
    }
    connection->queue = queue;
    if (queue) {
        g_queue_push_tail_link(queue, &connection->link);
    }
}

static void
end_connection(struct connection *connection)
{
    shutdown(connection->socket, SHUT_RDWR);
    connection->has_ended = true;
    move_to(connection, NULL);
}

static void
end_overdue(struct connections *all)
{
    GList *link = all->awaited.head;

    while (link) {
        struct connection *connection = link->data;

        link = link->next;
        if (deadline_passed(connection->deadline)) {
            end_connection(connection);
        }
    }
}

static void *
watch(void *pointer)
{
    struct connections *all = pointer;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->mutex);

    while (!all->stopping) {
        end_overdue(all);
        /* A condition variable knows only GLib's clock. */
        g_cond_wait_until(&all->stop_asked, &all->mutex, g_get_monotonic_time() + WATCH_INTERVAL);
    }
    return NULL;
}

struct connections *
connections_new(void)
{
    struct connections *all = g_new0(struct connections, 1);

    g_mutex_init(&all->mutex);
    g_cond_init(&all->stop_asked);
    all->watcher = g_thread_new("connections", watch, all);
    return all;
}

void
connections_free(struct connections *all)
{
    g_mutex_lock(&all->mutex);
    all->stopping = true;
    g_cond_signal(&all->stop_asked);
    g_mutex_unlock(&all->mutex);
    g_thread_join(all->watcher);
    g_cond_clear(&all->stop_asked);
    g_mutex_clear(&all->mutex);
    g_free(all);
}

struct connection *
connection_new(int socket, const char *peer)
{
    struct connection *connection = g_new0(struct connection, 1);

    connection->socket = socket;
    connection->peer = g_strdup(peer);
    connection->link.data = connection;
    return connection;
}

void
connections_remove(struct connections *all, struct connection *connection)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->mutex);

    move_to(connection, NULL);
    g_free(connection->peer);
    g_free(connection);
}

/* The slowest of the address that has the most. */
static struct connection *
choose_to_end(const GQueue *awaited)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    struct connection *chosen = NULL;
    int most = 0;

    for (const GList *link = awaited->tail; link; link = link->prev) {
        struct connection *connection = link->data;
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, connection->peer)) + 1;

        g_hash_table_insert(counts, connection->peer, GINT_TO_POINTER(count));
        if (count >= most) {
            most = count;
            chosen = connection;
        }
    }
    return chosen;
}

void
connections_await(struct connections *all, struct connection *connection, int seconds)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->mutex);

    if (connection->has_ended) {
        return;
    }
    connection->deadline = deadline_in(seconds);
    move_to(connection, &all->awaited);
    if (all->awaited.length > CONNECTIONS_MAX_AWAITED) {
        end_connection(choose_to_end(&all->awaited));
    }
}

bool
connections_begin_answer(struct connections *all, struct connection *connection)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->mutex);

    if (connection->has_ended || all->answered.length >= CONNECTIONS_MAX_ANSWERED) {
        return false;
    }
    move_to(connection, &all->answered);
    return true;
}

const char *
connection_peer(const struct connection *connection)
{
    return connection->peer;
}

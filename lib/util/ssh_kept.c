#include "util/ssh_kept.h"

#include "util/each.h"

#define KEPT_FOR_EACH_TARGET 2
#define ANSWER_SECONDS 3

static GMutex mutex;
static GHashTable *kept; /* A GPtrArray of connections by target; NULL while none are kept. */
static gint64 last_reset;

static void
close_all(void *connections)
{
    FOR_EACH (struct ssh_connection, connection, (GPtrArray *)connections) {
        ssh_close(connection);
    }
    g_ptr_array_unref(connections);
}

void
ssh_kept_reset(bool keeps)
{
    g_mutex_lock(&mutex);

    g_autoptr(GHashTable) former G_GNUC_UNUSED = g_steal_pointer(&kept);

    if (keeps) {
        kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_all);
    }
    last_reset = clock_monotonic();
    g_mutex_unlock(&mutex);
}

static struct ssh_connection *
take_any(const char *target)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
    GPtrArray *connections = kept ? g_hash_table_lookup(kept, target) : NULL;

    if (!connections || !connections->len) {
        return NULL;
    }
    return g_ptr_array_steal_index(connections, connections->len - 1);
}

struct ssh_connection *
ssh_kept_take(const struct ssh_target *target, deadline_t deadline)
{
    g_autofree char *name = ssh_target_name(target);
    g_autoptr(ssh_connection_t) connection = take_any(name);

    if (!connection || !ssh_is_usable(connection, deadline_within(deadline, ANSWER_SECONDS))) {
        return NULL;
    }
    return g_steal_pointer(&connection);
}

static bool
keep(struct ssh_connection *connection)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);

    if (!kept || connection->opened < last_reset) {
        return false;
    }

    GPtrArray *connections = g_hash_table_lookup(kept, connection->target);

    if (!connections) {
        connections = g_ptr_array_new();
        g_hash_table_insert(kept, g_strdup(connection->target), connections);
    }
    if (connections->len == KEPT_FOR_EACH_TARGET) {
        return false;
    }
    g_ptr_array_add(connections, connection);
    return true;
}

void
ssh_kept_return(struct ssh_connection *connection)
{
    if (connection && !keep(connection)) {
        ssh_close(connection);
    }
}

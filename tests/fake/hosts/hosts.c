#include "fake/hosts/hosts.h"

#include "fake/hosts/actions.h"
#include "fake/hosts/cleaning.h"
#include "fake/hosts/syslog.h"
#include "remote/protocol.h"
#include "remote/remote.h"
#include "shim/host.h"
#include "util/each.h"

/* Only a test that has deadlocked waits this long for another thread. */
#define REAL_WAIT_SECONDS 60

struct fake_machine_connection {
    struct fake_machine *host;
    bool ended;
    bool lost;       /* The caller has been told so. */
    GThread *locker; /* Set while it has the host's lock. */
    deadline_t lease_end;
    void *process;    /* Whose it is. */
    int idle_seconds; /* Unless 0, the lock ends this long after 'last_heard'. */
    gint64 last_heard;
    bool is_renewed;
    bool is_frozen;
};

static struct {
    GMutex mutex;
    GCond lock_freed;
    GPtrArray *hosts;
    GPtrArray *connections;
    struct fake_machine *here;
    bool polls_locks;
    void *(*identify)(void);
    void (*before_call)(struct fake_machine *, const char *action, void *context);
    void *context;
} all;

#define LOCK_ALL g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&all.mutex)

static void
sleep_until(deadline_t time)
{
    g_mutex_unlock(&all.mutex);
    clock_sleep(MAX(time - clock_monotonic(), 0));
    g_mutex_lock(&all.mutex);
}

static void
end_program(struct fake_machine_connection *connection)
{
    connection->ended = true;
    connection->locker = NULL;
    g_cond_broadcast(&all.lock_freed);
}

static deadline_t
lock_end(const struct fake_machine_connection *connection)
{
    if (!connection->idle_seconds || (connection->is_renewed && !connection->is_frozen)) {
        return connection->lease_end;
    }
    return MIN(connection->lease_end,
               connection->last_heard + (gint64)connection->idle_seconds * G_USEC_PER_SEC);
}

static bool
is_running(struct fake_machine_connection *connection)
{
    if (connection->host->unreachable ||
        (connection->locker && deadline_passed(lock_end(connection)))) {
        end_program(connection);
    }
    return !connection->ended;
}

static struct fake_machine_connection *
find_lock_holder(const struct fake_machine *host)
{
    FOR_EACH (struct fake_machine_connection, connection, all.connections) {
        if (connection->host == host && is_running(connection) && connection->locker) {
            return connection;
        }
    }
    return NULL;
}

static json_t *
fail_locked(GError **error)
{
    error_set(error, ERROR_FAILED, "another change still holds " HOST_STATE_DIR "/lock; try again");
    return NULL;
}

/* Another thread's work takes no time on the fake clock, so it is waited for on the real one.  A
 * caller that only tries is sent away instead, since it may hold what that thread waits for. */
static json_t *
take_lock(struct fake_machine_connection *connection, json_t *arguments, deadline_t answer_by,
          GError **error)
{
    int wait = json_int_at(arguments, "wait", deadline_seconds_left(answer_by));
    deadline_t deadline = deadline_within(answer_by, wait);
    gint64 real_limit = g_get_monotonic_time() + (gint64)REAL_WAIT_SECONDS * G_USEC_PER_SEC;

    while (!connection->locker) {
        const struct fake_machine_connection *holder = find_lock_holder(connection->host);
        deadline_t free_at = holder ? lock_end(holder) : connection->host->lock_taken_until;
        bool is_at_work =
            holder && holder->locker != g_thread_self() && !holder->is_frozen && !all.polls_locks;

        if (is_at_work && wait <= 1) {
            g_cond_wait_until(&all.lock_freed, &all.mutex, g_get_monotonic_time() + 1000);
            return fail_locked(error);
        }
        if (is_at_work) {
            if (!g_cond_wait_until(&all.lock_freed, &all.mutex, real_limit)) {
                g_error("the lock of fake host %s is never let go", connection->host->name);
            }
        } else if (deadline_passed(free_at)) {
            connection->locker = g_thread_self();
        } else if (deadline_passed(deadline)) {
            return fail_locked(error);
        } else if (all.polls_locks) {
            sleep_until(MIN(clock_monotonic() + G_USEC_PER_SEC / 10, deadline));
            if (!is_running(connection)) {
                error_set(error, ERROR_UNKNOWN, "the connection to the host was lost");
                return NULL;
            }
        } else {
            sleep_until(MIN(free_at, deadline));
        }
    }
    connection->lease_end = answer_by + (gint64)json_int_at(arguments, "lease", 0) * G_USEC_PER_SEC;
    connection->idle_seconds = json_int_at(arguments, "idle", 0);
    connection->last_heard = clock_monotonic();
    return json_object();
}

static void *
connect_to(struct fake_machine *host)
{
    struct fake_machine_connection *connection = g_new0(struct fake_machine_connection, 1);

    connection->host = host;
    connection->process = all.identify ? all.identify() : NULL;
    host->connections++;
    g_ptr_array_add(all.connections, connection);
    return connection;
}

static void *
open_named(const char *host_name, const struct settings *settings, deadline_t deadline,
           GError **error)
{
    LOCK_ALL;
    struct fake_machine *host = fake_hosts_find(host_name);

    if (host && host->silent) {
        sleep_until(deadline_within(deadline, settings->connect_timeout));
        error_set(error, ERROR_UNKNOWN, "cannot connect to %s: Timeout", host_name);
        return NULL;
    }
    if (!host || host->unreachable) {
        error_set(error, ERROR_UNKNOWN, "cannot connect to %s: No route to host", host_name);
        return NULL;
    }
    return connect_to(host);
}

static void *
open_here(const char *program, GError **error)
{
    LOCK_ALL;

    struct fake_machine *here = all.here ? all.here : fake_hosts_find(program);

    if (!here) {
        error_set(error, ERROR_UNKNOWN, "cannot run %s: No such file or directory", program);
        return NULL;
    }
    return connect_to(here);
}

static enum fake_machine_fault
count_call(struct fake_machine *host, const char *action)
{
    host->calls++;
    if (host->fault_action) {
        return g_str_equal(host->fault_action, action) ? host->fault : FAKE_MACHINE_WORKS;
    }
    return host->calls == host->fault_at ? host->fault : FAKE_MACHINE_WORKS;
}

static json_t *
lose(struct fake_machine_connection *connection, const char *action, const char *cause,
     GError **error)
{
    end_program(connection);
    connection->lost = true;
    error_set(error, ERROR_UNKNOWN, "the host's action '%s' did not finish: %s", action, cause);
    return NULL;
}

static json_t *
act(struct fake_machine_connection *connection, const char *action, json_t *arguments,
    deadline_t deadline, GError **error)
{
    if (g_str_equal(action, "lock")) {
        return take_lock(connection, arguments, deadline, error);
    }
    return fake_machine_act(connection->host, connection->locker != NULL, action, arguments, error);
}

static json_t *
call(void *opened, const char *action, json_t *arguments, deadline_t deadline, GError **error)
{
    struct fake_machine_connection *connection = opened;

    if (connection->lost) {
        error_set(error, ERROR_UNKNOWN, "the connection to the host was lost");
        return NULL;
    }
    if (all.before_call) {
        all.before_call(connection->host, action, all.context);
    }

    LOCK_ALL;
    /* The request carries whole seconds, and at least one. */
    deadline_t limit = deadline_in(deadline_seconds_left(deadline));
    enum fake_machine_fault fault = count_call(connection->host, action);

    if (!is_running(connection)) {
        fault = FAKE_MACHINE_DIES;
    }
    connection->last_heard = clock_monotonic();
    switch (fault) {
    case FAKE_MACHINE_WORKS:
        return act(connection, action, arguments, limit, error);
    case FAKE_MACHINE_REFUSES:
        error_set(error, ERROR_UNKNOWN, "Input/output error");
        return NULL;
    case FAKE_MACHINE_HANGS:
        sleep_until(limit + (gint64)REMOTE_GRACE_SECONDS * G_USEC_PER_SEC);
        return lose(connection, action, "no answer in time", error);
    case FAKE_MACHINE_DIES_AFTER:
        json_decref(act(connection, action, arguments, limit, NULL));
        break;
    case FAKE_MACHINE_DIES:
        break;
    }
    return lose(connection, action, "the connection was closed", error);
}

static void
keep_renewing(void *connection)
{
    LOCK_ALL;

    ((struct fake_machine_connection *)connection)->is_renewed = true;
}

static bool
is_alive(void *connection)
{
    LOCK_ALL;

    return is_running(connection);
}

static void
close_connection(void *connection)
{
    LOCK_ALL;

    end_program(connection);
    g_ptr_array_remove_fast(all.connections, connection);
}

static void
fake_machine_free(void *pointer)
{
    struct fake_machine *host = pointer;

    g_free(host->name);
    facts_free(host->facts);
    json_decref(host->audit_log);
    fake_cleaning_free(host->cleaning);
    board_free(host->board);
    g_array_unref(host->gpus);
    g_free(host);
}

void
fake_hosts_start(void)
{
    static const struct remote_class class = {open_named,    open_here, call,
                                              keep_renewing, is_alive,  close_connection};

    fake_hosts_stop();
    all.hosts = g_ptr_array_new_with_free_func(fake_machine_free);
    all.connections = g_ptr_array_new_with_free_func(g_free);
    remote_use(&class);
    fake_syslog_start();
}

void
fake_hosts_stop(void)
{
    FOR_EACH (struct fake_machine_connection, connection, all.connections) {
        g_error("a connection to fake host %s was left open", connection->host->name);
    }
    g_clear_pointer(&all.connections, g_ptr_array_unref);
    g_clear_pointer(&all.hosts, g_ptr_array_unref);
    all.here = NULL;
    all.before_call = NULL;
    all.identify = NULL;
}

struct fake_machine *
fake_hosts_add(const char *name)
{
    LOCK_ALL;
    struct fake_machine *host = g_new0(struct fake_machine, 1);

    host->name = g_strdup(name);
    host->facts = facts_new();
    host->audit_log = json_array();
    host->gpus = pci_set_new();
    host->stuck_partition = -1;
    g_ptr_array_add(all.hosts, host);
    return host;
}

struct fake_machine *
fake_hosts_find(const char *name)
{
    FOR_EACH (struct fake_machine, host, all.hosts) {
        if (g_strcmp0(host->name, name) == 0) {
            return host;
        }
    }
    return NULL;
}

void
fake_hosts_set_here(struct fake_machine *host)
{
    all.here = host;
}

void
fake_hosts_poll_locks(bool polls)
{
    all.polls_locks = polls;
}

void
fake_hosts_identify(void *(*identify)(void))
{
    all.identify = identify;
}

void
fake_hosts_freeze(const void *process, bool frozen)
{
    LOCK_ALL;

    FOR_EACH (struct fake_machine_connection, connection, all.connections) {
        if (connection->process == process && is_running(connection)) {
            connection->is_frozen = frozen;
            connection->last_heard = clock_monotonic();
        }
    }
}

void
fake_hosts_before_call(void (*callback)(struct fake_machine *, const char *action, void *context),
                       void *context)
{
    all.before_call = callback;
    all.context = context;
}

void
fake_machine_add_board(struct fake_machine *host, const pci_address_t gpus[8],
                       const pci_address_t switches[4])
{
    /* Bit 0 is module 1. */
    static const modules_t layout[] = {0xff, 0x0f, 0xf0, 0x05, 0x0a, 0x50, 0xa0, 0x01,
                                       0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80};

    host->board = board_new();
    for (int id = 0; id < (int)G_N_ELEMENTS(layout); id++) {
        struct partition partition = {.id = id, .modules = layout[id] << 1};

        partition.links = modules_count(partition.modules) > 1 ? 18 : 0;
        g_array_append_val(host->board->partitions, partition);
    }
    for (int module = 1; module <= 8; module++) {
        host->board->map.mapped |= MODULE_BIT(module);
        host->board->map.addresses[module] = gpus[module - 1];
        pci_set_add(host->gpus, gpus[module - 1]);
    }
    for (int i = 0; i < 4; i++) {
        pci_set_add(host->facts->switches, switches[i]);
    }
    host->facts->has_nvswitch = true;
}

char *
fake_machine_active_partitions(const struct fake_machine *host)
{
    LOCK_ALL;
    GString *ids = g_string_new(NULL);

    FOR_EACH_VALUE (struct partition, partition, host->board->partitions) {
        if (partition->active) {
            g_string_append_printf(ids, "%s%d", ids->len ? " " : "", partition->id);
        }
    }
    return g_string_free(ids, FALSE);
}

bool
fake_machine_routes(const struct fake_machine *host, pci_address_t a, pci_address_t b)
{
    LOCK_ALL;
    modules_t from = gpu_map_module(&host->board->map, a);
    modules_t to = gpu_map_module(&host->board->map, b);

    return from && to && fake_machine_links(host, from, to) > 0;
}

static void
remove_domain(struct fake_machine *host, int vm_id)
{
    for (guint i = host->facts->domains->len; i > 0; i--) {
        const struct domain *domain = host->facts->domains->pdata[i - 1];

        if (domain->vm_id == vm_id) {
            g_ptr_array_remove_index(host->facts->domains, i - 1);
        }
    }
}

void
fake_machine_start_domain(struct fake_machine *host, int vm_id, const GArray *devices)
{
    LOCK_ALL;
    g_autofree char *name = g_strdup_printf("one-%d", vm_id);
    GArray *copy = g_array_copy((GArray *)devices);

    remove_domain(host, vm_id);
    facts_add_domain(host->facts, name, copy);
}

void
fake_machine_stop_domain(struct fake_machine *host, int vm_id)
{
    LOCK_ALL;

    remove_domain(host, vm_id);
}

static void
remove_start(struct fake_machine *host, int vm_id)
{
    for (guint i = host->facts->starts->len; i > 0; i--) {
        if (g_array_index(host->facts->starts, int, i - 1) == vm_id) {
            g_array_remove_index(host->facts->starts, i - 1);
        }
    }
}

void
fake_machine_note_start(struct fake_machine *host, int vm_id)
{
    LOCK_ALL;

    g_autofree char *key = g_strdup_printf("%d", vm_id);

    remove_start(host, vm_id);
    g_array_append_val(host->facts->starts, vm_id);
    json_object_del(host->facts->refusals, key);
}

void
fake_machine_forget_start(struct fake_machine *host, int vm_id)
{
    LOCK_ALL;

    remove_start(host, vm_id);
}

bool
fake_machine_is_locked(struct fake_machine *host)
{
    LOCK_ALL;

    return find_lock_holder(host) || !deadline_passed(host->lock_taken_until);
}

void
fake_machine_cut_connections(struct fake_machine *host)
{
    LOCK_ALL;

    FOR_EACH (struct fake_machine_connection, connection, all.connections) {
        if (connection->host == host) {
            end_program(connection);
        }
    }
}

void
fake_machine_reboot(struct fake_machine *host)
{
    fake_machine_cut_connections(host);

    LOCK_ALL;

    fake_cleaning_kill(host);
    g_ptr_array_set_size(host->facts->domains, 0);
    if (host->board) {
        FOR_EACH_VALUE (struct partition, partition, host->board->partitions) {
            partition->active = false;
        }
    }
}

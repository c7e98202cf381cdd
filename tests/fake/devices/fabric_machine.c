/* A subnet manager's machine: its file, and what infiniband-diags learn there. */
#include "fake/devices/fabric_private.h"
#include "planes/infiniband/manager.h"
#include "util/each.h"

#define PARTITIONS_FILE "/etc/opensm/partitions.conf"

struct fake_manager_login {
    struct ib_manager base;
    struct fake_fabric *fabric;
    int index;
    deadline_t deadline;
    enum fake_call_fate fate; /* Of the present call. */
    bool cut;
};

static const struct ib_manager_class machine_class;

static struct fake_manager_faults
faults_of(const struct fake_manager_login *login)
{
    return login->fabric->faults.managers[login->index];
}

/* Unless it returns NULL, the mutex is held until end_call(). */
static struct fake_manager_login *
begin_call(struct ib_manager *manager, const char *call, GError **error)
{
    struct fake_manager_login *login = (struct fake_manager_login *)manager;

    login->fate = fabric_begin_call(login->fabric, call, login->deadline);
    if (login->cut || login->fate == CALL_LOST || faults_of(login).down) {
        login->cut = true;
        g_mutex_unlock(&login->fabric->mutex);
        error_set(error, ERROR_UNKNOWN, "%s",
                  deadline_passed(login->deadline) ? "no answer in time"
                                                   : "the SSH connection was cut");
        return NULL;
    }
    return login;
}

/* 'refusal' is what the command said as it failed, or NULL. */
static bool
end_call(struct fake_manager_login *login, enum fabric_error code, const char *refusal,
         GError **error)
{
    g_mutex_unlock(&login->fabric->mutex);
    if (login->fate == CALL_ANSWER_LOST) {
        login->cut = true;
        return fail(error, ERROR_UNKNOWN, "the SSH connection was cut");
    }
    if (refusal) {
        return fail(error, code, "%s", refusal);
    }
    return true;
}

static struct ib_manager *
login_open(const struct ib_manager_login *wanted, GError **error)
{
    const char *name = wanted->target.host;
    struct fake_manager_login login = {
        .base = {&machine_class, name},
        .fabric = fabric_with_machine(name),
        .index = g_str_has_suffix(name, "-sm2") ? 1 : 0,
        .deadline = deadline_within(wanted->deadline, wanted->connect_seconds),
    };

    if (!login.fabric || !begin_call(&login.base, "login", NULL) ||
        !end_call(&login, ERROR_UNKNOWN, login.index < login.fabric->managers ? NULL : "", NULL)) {
        error_set(error, ERROR_UNKNOWN,
                  "cannot connect by SSH (Connection refused); check that it is up and reachable");
        return NULL;
    }
    login.deadline = wanted->deadline;
    return g_memdup2(&login, sizeof login);
}

static void
login_close(struct ib_manager *manager)
{
    g_free(manager);
}

static bool
machine_read_file(struct ib_manager *manager, const char *path, GBytes **content, GError **error)
{
    struct fake_manager_login *login = begin_call(manager, "read", error);

    *content = NULL;
    if (!login) {
        return false;
    }

    const char *text = login->fabric->files[login->index];

    if (text && g_str_equal(path, PARTITIONS_FILE) && login->fate == CALL_ANSWERED) {
        *content = g_bytes_new(text, strlen(text));
    }
    return end_call(login, ERROR_FAILED, NULL, error);
}

static bool
machine_write_file(struct ib_manager *manager, const char *path, const char *text, GError **error)
{
    struct fake_manager_login *login = begin_call(manager, "write", error);

    if (!login) {
        return false;
    }

    struct fake_fabric *fabric = login->fabric;

    if (fabric->faults.refuses_write || faults_of(login).read_only ||
        !g_str_equal(path, PARTITIONS_FILE)) {
        return end_call(login, ERROR_FAILED, "Read-only file system", error);
    }
    fabric->counts.writes++;
    if (!fabric->faults.loses_write) {
        g_free(fabric->files[login->index]);
        fabric->files[login->index] = g_strdup(text);
    }
    return end_call(login, ERROR_FAILED, NULL, error);
}

static bool
machine_reload(struct ib_manager *manager, const char *command, GError **error)
{
    struct fake_manager_login *login = begin_call(manager, "reload", error);

    if (!login) {
        return false;
    }
    if (faults_of(login).opensm_stopped || !g_str_equal(command, "pkill -HUP -x opensm")) {
        return end_call(login, ERROR_FAILED, "a command was cut, or failed without a word", error);
    }
    if (login->index == fabric_master(login->fabric)) {
        fabric_request_sweep(login->fabric);
    }
    return end_call(login, ERROR_FAILED, NULL, error);
}

/* A port that drops a query raises a trap. */
static bool
answers_queries(const struct fake_manager_login *login, const struct fake_hca_port *port)
{
    login->fabric->counts.traps += port && port->up && login->fabric->faults.m_keys;
    return port && port->up && !login->fabric->faults.m_keys && !faults_of(login).unplugged;
}

static GHashTable *
machine_discover(struct ib_manager *manager, GError **error)
{
    struct fake_manager_login *login = begin_call(manager, "discover", error);
    g_autoptr(GHashTable) inventory = ib_inventory_new();

    if (!login) {
        return NULL;
    }
    FOR_EACH (struct fake_hca_port, port, login->fabric->ports) {
        g_autofree char *number = g_strdup_printf("%d", port->lid);

        if (answers_queries(login, port)) {
            ib_inventory_put(inventory, port->guid, true, "switch1", number)->lid = port->lid;
        }
    }
    if (!end_call(login, ERROR_FAILED, NULL, error)) {
        return NULL;
    }
    return g_steal_pointer(&inventory);
}

static void
tell_table(const struct fake_manager_login *login, const struct fake_hca_port *port, bool is_copy,
           GHashTable *tables)
{
    if (login->fate != CALL_ANSWERED) {
        return;
    }

    struct ib_table *table = g_new0(struct ib_table, 1);

    table->is_copy = is_copy;
    table->count = FAKE_TABLE_SLOTS;
    memcpy(table->keys, port->keys, port->count * sizeof port->keys[0]);
    guid_table_put(tables, port->guid, table);
}

static bool
reaches_master(const struct fake_manager_login *login)
{
    return fabric_master(login->fabric) >= 0 && !faults_of(login).unplugged;
}

/* The master gives a standby's port no path to a host that shares no partition with it. */
static bool
is_shown(const struct fake_manager_login *login, const struct fake_hca_port *port)
{
    return port && port->up && login->index == fabric_master(login->fabric);
}

static GHashTable *
machine_list_ports(struct ib_manager *manager, const char *sa_key G_GNUC_UNUSED, GError **error)
{
    struct fake_manager_login *login = begin_call(manager, "ask-master", error);
    g_autoptr(GHashTable) inventory = ib_inventory_new();

    if (!login) {
        return NULL;
    }
    FOR_EACH (struct fake_hca_port, port, login->fabric->ports) {
        if (is_shown(login, port)) {
            ib_inventory_put(inventory, port->guid, true, NULL, NULL)->lid = port->lid;
        }
    }
    if (!end_call(login, ERROR_FAILED, reaches_master(login) ? NULL : "no subnet manager answers",
                  error)) {
        return NULL;
    }
    return g_steal_pointer(&inventory);
}

static bool
machine_ask_by_guid(struct ib_manager *manager, const GArray *guids, GHashTable *tables,
                    GError **error)
{
    struct fake_manager_login *login = begin_call(manager, "ask", error);

    if (!login) {
        return false;
    }
    if (!reaches_master(login)) {
        return end_call(login, ERROR_NOT_FOUND, "no subnet manager answers", error);
    }
    FOR_EACH_VALUE (guid_t, guid, guids) {
        const struct fake_hca_port *port = fabric_find_port(login->fabric, *guid);

        if (is_shown(login, port) && answers_queries(login, port)) {
            tell_table(login, port, false, tables);
        }
    }
    return end_call(login, ERROR_FAILED, NULL, error);
}

static bool
machine_ask_by_lid(struct ib_manager *manager, const GArray *guids, GHashTable *inventory,
                   GHashTable *tables, GError **error)
{
    struct fake_manager_login *login = begin_call(manager, "ask", error);

    if (!login) {
        return false;
    }
    FOR_EACH_VALUE (guid_t, guid, guids) {
        const struct fake_hca_port *port = fabric_find_port(login->fabric, *guid);
        const struct ib_port *listed = guid_table_get(inventory, *guid);

        if (answers_queries(login, port) && listed && listed->lid == port->lid) {
            tell_table(login, port, false, tables);
        }
    }
    return end_call(login, ERROR_FAILED, NULL, error);
}

static bool
machine_ask_master(struct ib_manager *manager, const GArray *guids, const char *sa_key,
                   GHashTable *tables, GHashTable *unlisted, GError **error)
{
    struct fake_manager_login *login = begin_call(manager, "ask-master", error);

    if (!login) {
        return false;
    }
    if (!reaches_master(login)) {
        return end_call(login, ERROR_NOT_FOUND, "no subnet manager answers", error);
    }
    FOR_EACH_VALUE (guid_t, guid, guids) {
        const struct fake_hca_port *port = fabric_find_port(login->fabric, *guid);

        if (!is_shown(login, port)) {
            guint count = GPOINTER_TO_UINT(guid_table_get(unlisted, *guid));

            guid_table_put(unlisted, *guid, GUINT_TO_POINTER(count + 1));
        } else if (!login->fabric->faults.needs_sa_key || g_str_equal(sa_key, FAKE_FABRIC_SA_KEY)) {
            tell_table(login, port, true, tables);
        }
    }
    return end_call(login, ERROR_FAILED, NULL, error);
}

static char *
machine_list_cables(struct ib_manager *manager, GError **error)
{
    struct fake_manager_login *login = begin_call(manager, "discover", error);
    bool any_answers = false;

    if (!login) {
        return NULL;
    }
    FOR_EACH (struct fake_hca_port, port, login->fabric->ports) {
        any_answers |= answers_queries(login, port);
    }

    g_autofree char *text = any_answers ? fabric_cables_discover(login->fabric) : g_strdup("");

    return end_call(login, ERROR_FAILED, NULL, error) ? g_steal_pointer(&text) : NULL;
}

/* Counters need no M_Key, but limited members answer only the master's port. */
static char *
machine_read_counters(struct ib_manager *manager, const char *ends, GError **error)
{
    struct fake_manager_login *login = begin_call(manager, "counters", error);

    if (!login) {
        return NULL;
    }

    bool is_heard = reaches_master(login) && login->index == fabric_master(login->fabric);
    g_autofree char *text = fabric_cables_perfquery(login->fabric, is_heard ? ends : "");

    return end_call(login, ERROR_FAILED, NULL, error) ? g_steal_pointer(&text) : NULL;
}

static const struct ib_manager_class machine_class = {
    .open = login_open,
    .close = login_close,
    .read_file = machine_read_file,
    .write_file = machine_write_file,
    .reload = machine_reload,
    .discover = machine_discover,
    .list_ports = machine_list_ports,
    .ask_by_guid = machine_ask_by_guid,
    .ask_by_lid = machine_ask_by_lid,
    .ask_master = machine_ask_master,
    .list_cables = machine_list_cables,
    .read_counters = machine_read_counters,
};

void
fabric_machine_install(void)
{
    ib_manager_use(&machine_class);
}

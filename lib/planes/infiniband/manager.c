#include "planes/infiniband/manager.h"

#include "planes/infiniband/tools.h"

struct shell_manager {
    struct ib_manager base;
    struct machine *machine;
};

static const struct ib_manager_class shell_class;
static const struct ib_manager_class *in_use = &shell_class;

static struct machine *
machine_of(struct ib_manager *manager)
{
    return ((struct shell_manager *)manager)->machine;
}

static struct ib_manager *
shell_open(const struct ib_manager_login *login, GError **error)
{
    struct machine *machine = machine_connect(
        &login->target, deadline_within(login->deadline, login->connect_seconds), error);

    if (!machine) {
        return NULL;
    }
    machine->prefix = login->command_prefix;
    machine->deadline = login->deadline;

    struct shell_manager *manager = g_new(struct shell_manager, 1);

    *manager = (struct shell_manager){{&shell_class, machine->name}, machine};
    return &manager->base;
}

static void
shell_close(struct ib_manager *manager)
{
    machine_close(machine_of(manager));
    g_free(manager);
}

/* As plain text, the file would end at a NUL byte. */
static bool
shell_read_file(struct ib_manager *manager, const char *path, GBytes **content, GError **error)
{
    g_autofree char *encoded =
        machine_run(machine_of(manager), error, NULL,
                    "[ ! -e \"$1\" ] || { echo; base64 -- \"$1\"; }", path, NULL);

    *content = NULL;
    if (!encoded) {
        return false;
    }
    if (*encoded) {
        gsize length = 0;
        guchar *bytes = g_base64_decode(encoded, &length);

        *content = g_bytes_new_take(bytes, length);
    }
    return true;
}

static bool
shell_write_file(struct ib_manager *manager, const char *path, const char *text, GError **error)
{
    return machine_write(machine_of(manager), path, text, "644", error);
}

static bool
shell_reload(struct ib_manager *manager, const char *command, GError **error)
{
    return machine_change(machine_of(manager), error, NULL, command, NULL);
}

static GHashTable *
shell_discover(struct ib_manager *manager, GError **error)
{
    return tools_discover(machine_of(manager), error);
}

static GHashTable *
shell_list_ports(struct ib_manager *manager, const char *sa_key, GError **error)
{
    return tools_list_ports(machine_of(manager), sa_key, error);
}

static bool
shell_ask_by_guid(struct ib_manager *manager, const GArray *guids, GHashTable *tables,
                  GError **error)
{
    return tools_ask_by_guid(machine_of(manager), guids, tables, error);
}

static bool
shell_ask_by_lid(struct ib_manager *manager, const GArray *guids, GHashTable *inventory,
                 GHashTable *tables, GError **error)
{
    return tools_ask_by_lid(machine_of(manager), guids, inventory, tables, error);
}

static bool
shell_ask_master(struct ib_manager *manager, const GArray *guids, const char *sa_key,
                 GHashTable *tables, GHashTable *unlisted, GError **error)
{
    return tools_ask_manager(machine_of(manager), guids, sa_key, tables, unlisted, error);
}

static char *
shell_list_cables(struct ib_manager *manager, GError **error)
{
    return tools_list_cables(machine_of(manager), error);
}

static char *
shell_read_counters(struct ib_manager *manager, const char *ends, GError **error)
{
    return tools_read_counters(machine_of(manager), ends, error);
}

static const struct ib_manager_class shell_class = {
    .open = shell_open,
    .close = shell_close,
    .read_file = shell_read_file,
    .write_file = shell_write_file,
    .reload = shell_reload,
    .discover = shell_discover,
    .list_ports = shell_list_ports,
    .ask_by_guid = shell_ask_by_guid,
    .ask_by_lid = shell_ask_by_lid,
    .ask_master = shell_ask_master,
    .list_cables = shell_list_cables,
    .read_counters = shell_read_counters,
};

void
ib_manager_use(const struct ib_manager_class *class)
{
    in_use = class;
}

struct ib_manager *
ib_manager_open(const struct ib_manager_login *login, GError **error)
{
    return in_use->open(login, error);
}

void
ib_manager_close(void *pointer)
{
    struct ib_manager *manager = pointer;

    manager->class->close(manager);
}

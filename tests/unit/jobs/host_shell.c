#include "unit/jobs/host_shell.h"

#include "fake/hosts/cloud.h"
#include "shim/host.h"
#include "util/process.h"
#include "util/ssh.h"

struct shell_connection {
    struct ssh_connection base;
    const char *directory;
};

static const struct ssh_class shell_class;

const char *
host_shell_directory(const char *host)
{
    g_autofree char *path = g_build_filename(cloud.directory, host, NULL);

    return g_intern_string(path);
}

static struct ssh_connection *
shell_open(const struct ssh_target *target, deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    const struct fake_machine *machine = fake_hosts_find(target->host);

    if (!machine || machine->unreachable) {
        error_set(error, ERROR_RETRY, "cannot connect to %s", target->host);
        return NULL;
    }

    struct shell_connection *connection = g_new(struct shell_connection, 1);

    *connection =
        (struct shell_connection){{.class = &shell_class}, host_shell_directory(target->host)};
    return &connection->base;
}

static void
shell_close(struct ssh_connection *connection)
{
    g_free(connection);
}

static struct stream *
shell_start(struct ssh_connection *connection, const char *command,
            deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    g_autoptr(GString) moved = g_string_new(command);

    g_string_replace(moved, HOST_STATE_DIR, ((struct shell_connection *)connection)->directory, 0);
    return process_start((const char *[]){"sh", "-c", moved->str, NULL}, error);
}

static const struct ssh_class shell_class = {
    .open = shell_open, .close = shell_close, .start = shell_start};

void
host_shell_start(void)
{
    /* No host has our programs, whatever this machine has.  The long wait is for a busy machine. */
    g_autofree char *lines =
        g_strdup_printf("remotes_dir = %s/no-remotes\nconnect_timeout = 60\n", cloud.directory);

    cloud_configure(lines);
    ssh_use(&shell_class);
}

/* Cleaning devices between tenants.  A run is a process of its own, 'host clean ADDRESS', so that
 * it needs neither the host's lock nor its caller's connection. */
#include <stdio.h>
#include <unistd.h>

#include "actions.h"
#include "cleaner/cleaner.h"
#include "shim/host.h"

#define LOCK_FD 3

static struct facts *
list_domains(void *pointer, GError **error)
{
    struct session *session = pointer;

    /* A run has no deadline of the session's until its command has ended. */
    if (!session->deadline) {
        session_allow(session, session->settings->service_vm_timeout);
    }
    return session_domains(session, error);
}

static void
leave_session(void *unused G_GNUC_UNUSED)
{
    setsid();
}

static bool
detach(void *session G_GNUC_UNUSED, pci_address_t device, int lock, GError **error)
{
    struct pci_text address = pci_format(device);
    bool started = g_spawn_async_with_pipes_and_fds(
        "/", (const char *[]){"/proc/self/exe", "clean", address.text, NULL}, NULL,
        G_SPAWN_STDIN_FROM_DEV_NULL | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
        leave_session, NULL, -1, -1, -1, &lock, (int[]){LOCK_FD}, 1, NULL, NULL, NULL, NULL, error);

    close(lock);
    return started;
}

static struct cleaner
cleaner_of(struct session *session)
{
    return (struct cleaner){.settings = session->settings,
                            .directory = HOST_STATE_DIR "/uncleaned",
                            .host_name = g_get_host_name(),
                            .list_domains = list_domains,
                            .detach = detach,
                            .context = session};
}

static json_t *
change(struct session *session, json_t *(*act)(const struct cleaner *, json_t *, GError **),
       json_t *arguments, GError **error)
{
    struct cleaner cleaner = cleaner_of(session);

    if (!session_check_lock(session, error)) {
        return NULL;
    }
    session->changed = true;
    return act(&cleaner, arguments, error);
}

json_t *
action_note_use(struct session *session, json_t *arguments, GError **error)
{
    return change(session, cleaner_note_use, arguments, error);
}

json_t *
action_start_cleaning(struct session *session, json_t *arguments, GError **error)
{
    return change(session, cleaner_start, arguments, error);
}

json_t *
action_release_uncleaned(struct session *session, json_t *arguments, GError **error)
{
    return change(session, cleaner_release, arguments, error);
}

struct cleaning *
list_uncleaned(struct session *session)
{
    struct cleaner cleaner = cleaner_of(session);

    return cleaner_list(&cleaner);
}

void
print_uncleaned(struct session *session)
{
    struct cleaner cleaner = cleaner_of(session);
    g_autofree char *lines = cleaner_monitor(&cleaner);

    fputs(lines, stdout);
}

bool
run_cleaning(struct session *session, const char *address, GError **error)
{
    struct cleaner cleaner = cleaner_of(session);
    g_autofree char *held = g_file_read_link("/proc/self/fd/" G_STRINGIFY(LOCK_FD), NULL);
    g_autofree char *lock_name = g_strconcat("/", address, ".lock", NULL);
    pci_address_t device = 0;

    if (!pci_parse(address, &device) || !held || !g_str_has_suffix(held, lock_name) ||
        !*session->settings->clean_command) {
        return fail(error, ERROR_USAGE, "only a sync starts this; use 'onefabric cleaning run'");
    }
    session->changed = true;
    return cleaner_run(&cleaner, device, LOCK_FD, error);
}

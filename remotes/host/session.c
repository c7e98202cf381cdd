#include "session.h"

#include <signal.h>
#include <unistd.h>

#include "planes/nvswitch/bridge.h"
#include "shim/host.h"
#include "util/each.h"
#include "util/file.h"
#include "util/text.h"

#define MONITOR_PID_FILE "/var/tmp/one_db/.monitor_client.pid"
#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"
#define STATE_FORMAT 1

/* 0 if there is none. */
static int
read_monitor_pid(void)
{
    g_autofree char *text = file_read_text(MONITOR_PID_FILE, NULL);
    int pid = 0;

    return text && text_to_int(g_strstrip(text), 2, G_MAXINT, &pid) ? pid : 0;
}

bool
session_wake_monitor(bool is_quick)
{
    int pid = read_monitor_pid();

    if (!pid) {
        return false;
    }

    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autofree char *command = NULL;
    gsize length = 0;

    /* The signal would kill whatever else has that pid by now, a VM perhaps. */
    if (!g_file_get_contents(path, &command, &length, NULL) ||
        !memmem(command, length, "monitord-client", strlen("monitord-client")) ||
        memmem(command, length, "qemu-system", strlen("qemu-system"))) {
        return false;
    }
    if (is_quick) {
        g_file_set_contents(HOST_QUICK_PROBE_FILE, "", 0, NULL);
    }
    return kill(pid, SIGUSR1) == 0;
}

void
session_end(struct session *session)
{
    if (session->changed) {
        session_wake_monitor(false);
    }
    session_forget_service_vm(session);
    g_clear_pointer(&session->libvirt, virConnectClose);
    g_clear_pointer(&session->inventory, inventory_free);
}

virConnect *
session_libvirt(struct session *session, GError **error)
{
    if (!session->libvirt) {
        session->libvirt = hypervisor_open(session->settings->libvirt_uri, error);
    }
    return session->libvirt;
}

struct inventory *
session_inventory(struct session *session, GError **error)
{
    if (session->inventory) {
        return session->inventory;
    }
    session->inventory = inventory_read(SYSFS_PCI_DEVICES, error);
    if (session->inventory && session->inventory->has_bridge) {
        g_autoptr(json_t) survey = session_read_state(STATE_BRIDGE, NULL);

        bridge_add_to_inventory(session->inventory, survey);
    }
    return session->inventory;
}

void
session_add_switches(struct session *session, struct facts *facts)
{
    const struct inventory *inventory = session->inventory;
    virDomain *domain = session_service_vm(session, NULL);
    int owner = -1;
    g_autoptr(GArray) held = domain ? hypervisor_devices(domain, &owner, NULL) : NULL;

    FOR_EACH_VALUE (pci_address_t, address, inventory->switches) {
        pci_set_add(facts->switches, *address);
    }
    FOR_EACH_VALUE (pci_address_t, address, held) {
        if (!pci_set_has(inventory->gpus, *address)) {
            pci_set_add_slot(facts->switches, *address);
        }
    }
    if (inventory->has_bridge) {
        g_autoptr(json_t) survey = session_read_state(STATE_BRIDGE, NULL);

        bridge_add_doubts(facts, inventory, survey);
    }
}

static void
end_with(const char *message)
{
    ssize_t written = write(STDERR_FILENO, message, strlen(message));

    _exit(written < 0 ? STATUS_FAILED : STATUS_UNKNOWN);
}

static void
on_alarm(int signal_number G_GNUC_UNUSED)
{
    end_with("libvirt or the Service VM does not answer; check them with virsh\n");
}

static void
on_silence(int signal_number G_GNUC_UNUSED)
{
    end_with("the host has let go, since it heard nothing from us for too long; try again\n");
}

void
session_await_request(const struct session *session, int seconds)
{
    if (session->lease_end) {
        seconds = deadline_seconds_left(session->lease_end);
    }
    if (session->idle_seconds > 0) {
        seconds = MIN(seconds, session->idle_seconds);
    }
    alarm((unsigned)seconds);
    signal(SIGALRM, on_silence);
}

void
session_allow(struct session *session, int seconds)
{
    session->deadline = deadline_in(seconds);
    signal(SIGALRM, on_alarm);
    alarm((unsigned)seconds + 1);
}

struct facts *
session_domains(struct session *session, GError **error)
{
    g_autoptr(facts_t) facts = facts_new();

    if (!session_libvirt(session, error) ||
        !hypervisor_list_domains(session->libvirt, facts, error)) {
        return NULL;
    }
    return g_steal_pointer(&facts);
}

bool
session_has_nvswitch(struct session *session, GError **error)
{
    if (!session_inventory(session, error)) {
        return false;
    }
    if (!session->inventory->has_nvswitch) {
        return fail(error, ERROR_NOT_FOUND, "this host has no NVSwitch");
    }
    return true;
}

void
session_forget_service_vm(struct session *session)
{
    g_clear_pointer(&session->service_vm, virDomainFree);
}

virDomain *
session_service_vm(struct session *session, GError **error)
{
    if (session->service_vm) {
        return session->service_vm;
    }
    if (!session_has_nvswitch(session, error) || !session_libvirt(session, error)) {
        return NULL;
    }
    session->service_vm = hypervisor_find_service_vm(
        session->libvirt, session->settings->service_vm, session->inventory->switches, error);
    return session->service_vm;
}

struct known
session_known(const struct session *session)
{
    struct known known = {.directory = HOST_STATE_DIR "/known"};
    g_autofree char *boot = file_read_text(BOOT_ID_FILE, NULL);
    char uuid[VIR_UUID_STRING_BUFLEN] = "";

    g_strlcpy(known.boot, boot ? g_strstrip(boot) : "", sizeof known.boot);
    /* A domain gets a new id at each start.  'onehost forceupdate' starts a new monitor agent, and
     * is how an operator asks for a new reading. */
    if (session->service_vm && virDomainGetUUIDString(session->service_vm, uuid) == 0) {
        g_snprintf(known.source, sizeof known.source, "domain %s %u, agent %d", uuid,
                   virDomainGetID(session->service_vm), read_monitor_pid());
    }
    return known;
}

bool
session_lock(struct session *session, GError **error)
{
    if (session->lock_fd) {
        return true;
    }

    int fd = file_lock(HOST_STATE_DIR "/lock", session->deadline, error);

    session->lock_fd = MAX(fd, 0);
    return fd >= 0;
}

void
session_unlock(struct session *session)
{
    if (session->lock_fd) {
        close(session->lock_fd);
        session->lock_fd = 0;
    }
}

bool
session_check_lock(const struct session *session, GError **error)
{
    if (!session->lock_fd) {
        return fail(error, ERROR_USAGE, "this action needs the host's lock");
    }
    return true;
}

json_t *
session_read_state(const char *name, GError **error)
{
    g_autofree char *path = g_strdup_printf(HOST_STATE_DIR "/%s.json", name);
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = file_read_text(path, &cause);
    g_autoptr(json_t) file = NULL;

    if (error_is(cause, ERROR_NOT_FOUND)) {
        return json_object();
    }
    if (text) {
        file = json_from_text(text, NULL);
    }
    if (json_int_at(file, "format", 0) != STATE_FORMAT || !json_is_object(json_at(file, name))) {
        error_set(
            error, ERROR_UNKNOWN,
            "%s on the host is unreadable, damaged or from a later release; restore or remove it",
            path);
        return NULL;
    }
    return json_incref(json_at(file, name));
}

bool
session_write_state(const char *name, json_t *value, GError **error)
{
    g_autofree char *path = g_strdup_printf(HOST_STATE_DIR "/%s.json", name);
    g_autoptr(json_t) file = json_pack("{s:i, s:O}", "format", STATE_FORMAT, name, value);
    g_autofree char *text = json_dumps(file, JSON_INDENT(2));
    g_autoptr(json_t) former = json_load_file(path, 0, NULL);

    if (json_int_at(former, "format", 0) > STATE_FORMAT) {
        return fail(error, ERROR_UNKNOWN,
                    "%s on the host is from a later release; upgrade onefabric, or remove the file",
                    path);
    }
    return file_replace(path, text, error);
}

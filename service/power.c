#include "power.h"

#include <libvirt/virterror.h>
#include <stdio.h>
#include <unistd.h>

#include "../remotes/host/actions.h"
#include "definition.h"
#include "image.h"
#include "nvlsm.h"
#include "planes/nvswitch/appliance.h"
#include "planes/nvswitch/partitioner.h"
#include "util/each.h"
#include "util/file.h"
#include "util/process.h"
#include "util/text.h"

#define DEFINITION_FILE SERVICE_DIR "/one-fabricmanager.xml"
#define POLL_MS 500
#define DESTROY_SECONDS 60

static virDomain *
find_running(struct session *session)
{
    session_forget_service_vm(session);

    virDomain *domain = session_service_vm(session, NULL);

    return domain && virDomainIsActive(domain) == 1 ? domain : NULL;
}

static char *
switch_ids(const struct service_settings *settings)
{
    g_auto(GStrv) more =
        g_regex_split_simple("(?:[\\s,;]|10de:)+", settings->nvswitch_ids, G_REGEX_CASELESS, 0);
    GString *ids = g_string_new(APPLIANCE_SWITCH_IDS);

    for (char **id = more; *id; id++) {
        if (**id && !strcasestr(ids->str, *id)) {
            g_string_append_printf(ids, ",10de:%s", *id);
        }
    }

    return g_string_free(ids, FALSE);
}

static bool
check_drivers(const struct inventory *inventory, const GPtrArray *switches, const char *ids,
              GError **error)
{
    const char *kind = inventory->has_bridge ? "bridge function" : "NVSwitch";
    g_autoptr(GString) devices = g_string_new(ids);

    g_string_replace(devices, "10de:", "", 0);
    if (!inventory->has_bridge) {
        printf("Scanning for NVSwitch devices (Vendor: 10de, Devices: %s)...\n", devices->str);
    }
    FOR_EACH (struct pci_device, device, switches) {
        struct pci_text address = pci_format(device->address);

        if (g_strcmp0(device->driver, "vfio-pci") != 0) {
            return fail(
                error, ERROR_FAILED,
                "the %s %s has the driver %s; bind it with 'driverctl set-override %s vfio-pci'",
                kind, address.text, device->driver ? device->driver : "(none)", address.text);
        }
        printf("[OK] Found valid %s: %s (Driver: vfio-pci)\n", kind, address.text);
    }
    return true;
}

static bool
define_and_start(struct session *session, const char *image, const GPtrArray *switches,
                 GError **error)
{
    const char *name = session->settings->service_vm;
    g_autoptr(virDomain) former = virDomainLookupByName(session->libvirt, name);
    char uuid[VIR_UUID_STRING_BUFLEN];
    bool known = former && virDomainGetUUIDString(former, uuid) == 0;
    g_autofree char *xml = definition_make(name, known ? uuid : NULL, image, switches, error);

    if (!xml || !file_replace_with_mode(DEFINITION_FILE, xml, 0644, error)) {
        return false;
    }
    puts("Generated final XML at " DEFINITION_FILE);

    g_autoptr(virDomain) domain = virDomainDefineXML(session->libvirt, xml);

    if (domain) {
        printf("Domain '%s' defined from " DEFINITION_FILE "\n", name);
    }
    if (!domain || virDomainCreate(domain) != 0) {
        return fail(
            error, ERROR_FAILED,
            "libvirt does not start %s: %s; correct that, or /etc/one/one-fabricmanager.xml", name,
            virGetLastErrorMessage());
    }
    printf("Domain '%s' started\n", name);
    session->changed = true;
    return true;
}

static bool
boot(struct session *session, const struct service_settings *settings, GError **error)
{
    g_autofree char *ids = switch_ids(settings);
    g_autoptr(GPtrArray) switches = appliance_find_switches(session->inventory, ids, error);
    g_autofree char *image = NULL;

    /* A download has a deadline of its own. */
    alarm(0);
    if (switches) {
        image = image_prepare(settings, false, error);
    }
    session_allow(session, settings->start_timeout);

    bool ok = image && check_drivers(session->inventory, switches, ids, error) &&
              session_lock(session, error);

    if (ok && !find_running(session)) {
        ok = define_and_start(session, image, switches, error);
    }
    session_unlock(session);
    return ok;
}

static bool
await_start_of_nvlsm(struct session *session, GError **error)
{
    for (;;) {
        g_autoptr(GError) cause = NULL;

        if (nvlsm_install_start(session, &cause)) {
            return true;
        }
        if (error_is(cause, ERROR_FAILED) || deadline_seconds_left(session->deadline) <= 2) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        deadline_pause(session->deadline, POLL_MS);
    }
}

static bool
wait_until_ready(struct session *session, enum manager_hint hint, GError **error)
{
    virDomain *domain = session->service_vm;
    deadline_t deadline = session->deadline;

    for (bool nudged = false;;) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(board_t) board = NULL;

        if (renew_manager(session, hint, &cause)) {
            hint = MANAGER_NO_HINT;
            board = partitioner_list(domain, false, deadline_within(deadline, 20), &cause);
        }
        if (board) {
            printf("Fabric Manager is ready, with %u partitions\n", board->partitions->len);
            return true;
        }

        bool has_ended = nudged && error_is(cause, ERROR_FAILED);
        g_autofree char *failure = has_ended ? nvlsm_read_failure(session) : NULL;

        if (failure || virDomainIsActive(domain) != 1 || deadline_seconds_left(deadline) <= 2) {
            return fail(error, ERROR_FAILED, "Fabric Manager did not become ready: %s",
                        failure ? failure : cause->message);
        }
        if (error_is(cause, ERROR_RETRY)) {
            partitioner_resume(domain, deadline);
        } else if (!nudged) {
            nudged = manager_start(domain, deadline);
        }
        deadline_pause(deadline, POLL_MS);
    }
}

bool
power_start(struct session *session, const struct service_settings *settings, GError **error)
{
    session_allow(session, settings->start_timeout);
    if (!session_inventory(session, error) || !session_libvirt(session, error)) {
        return false;
    }

    bool was_running = find_running(session) != NULL;

    if (was_running) {
        printf("Domain '%s' runs already, and is used as it is\n",
               virDomainGetName(session->service_vm));
    } else if (!boot(session, settings, error)) {
        return false;
    }
    session_allow(session, settings->start_timeout);
    session->changed = true;
    return session_service_vm(session, error) && await_start_of_nvlsm(session, error) &&
           wait_until_ready(session, was_running ? MANAGER_NO_HINT : MANAGER_JUST_BOOTED, error);
}

static bool
host_is_shutting_down(void)
{
    g_autoptr(stream_t) systemctl =
        process_start((const char *[]){"systemctl", "is-system-running", NULL}, NULL);

    return systemctl && stream_finish(systemctl, NULL, deadline_in(10), NULL) &&
           g_str_has_prefix(systemctl->out->str, "stopping");
}

static bool
check_no_job_is_cut(struct session *session, GError **error)
{
    g_autoptr(facts_t) facts = session_domains(session, error);
    g_autoptr(GString) names = g_string_new(NULL);

    if (!facts) {
        return false;
    }
    FOR_EACH (struct domain, domain, facts->domains) {
        int gpus = 0;

        FOR_EACH_VALUE (pci_address_t, address, domain->devices) {
            gpus += pci_set_has(session->inventory->gpus, *address);
        }
        if (gpus > 1 && !g_str_equal(domain->name, virDomainGetName(session->service_vm))) {
            text_append_item(names, ", ", domain->name);
        }
    }
    if (names->len) {
        return fail(
            error, ERROR_FAILED,
            "the Service VM keeps running, because stopping it cuts NVLink under %s; power that off first, or run 'opennebula-fabricmanager.rb --stop --force'",
            names->str);
    }
    return true;
}

static bool
shut_down(virDomain *domain, deadline_t patience, GError **error)
{
    bool asked = virDomainShutdownFlags(domain, VIR_DOMAIN_SHUTDOWN_ACPI_POWER_BTN) == 0;

    while (asked && virDomainIsActive(domain) == 1 && deadline_pause(patience, POLL_MS)) {
    }
    if (virDomainIsActive(domain) != 0 && virDomainDestroy(domain) != 0) {
        g_autofree char *cause = g_strdup(virGetLastErrorMessage());

        /* It may have stopped by itself in that moment. */
        if (virDomainIsActive(domain) != 0) {
            return fail(error, ERROR_FAILED, "libvirt does not stop the Service VM: %s", cause);
        }
    }
    printf("Domain '%s' stopped\n", virDomainGetName(domain));
    return true;
}

bool
power_stop(struct session *session, const struct service_settings *settings, bool force,
           GError **error)
{
    session_allow(session, session->settings->sync_timeout);
    if (!session_libvirt(session, error) || !session_lock(session, error)) {
        return false;
    }

    virDomain *domain = find_running(session);

    if (!domain || !g_str_equal(virDomainGetName(domain), session->settings->service_vm)) {
        puts(domain ? "The Service VM is a VM of OpenNebula's, and is left running"
                    : "The Service VM is not running");
        return true;
    }
    session_allow(session, settings->stop_timeout + DESTROY_SECONDS);
    session->changed = true;
    if (!force && !host_is_shutting_down() && !check_no_job_is_cut(session, error)) {
        return false;
    }
    return shut_down(domain, deadline_in(settings->stop_timeout), error);
}

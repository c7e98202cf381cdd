/* The action behind the hooks and the gate.  Exits 0 for yes, 1 for no, and with anything else if
 * it could not ask.
 *
 *   sync start|started|stop VM_ID --host-id=N|--host-name=NAME [--copy=STIME/UID/ADDRESS,...]
 *       On the host.  The copy is what the host knows of the VM; -1 is unknown, and a list of PCI
 *       addresses that ends in "..." is not complete.
 *   sync check 0 --host-id=N
 *       Likewise; it only tries the way.
 *   sync --for-host ID
 *       On a front-end, as the forced command of that host's key.  The request above is then the
 *       SSH command. */
#include <stdio.h>

#include "one/objects.h"
#include "one/raft.h"
#include "one/tenants.h"
#include "planes/ethernet/visit.h"
#include "planes/planes.h"
#include "sync/narrate.h"
#include "sync/sync.h"
#include "util/each.h"
#include "util/program.h"
#include "util/text.h"

static const char *const event_names[] = {[EVENT_CHANGE] = "check",
                                          [EVENT_START] = "start",
                                          [EVENT_STARTED] = "started",
                                          [EVENT_STOP] = "stop"};

static bool
parse_copy(const char *word, struct vm_copy *copy)
{
    g_auto(GStrv) parts = text_capture("^--copy=(-?\\d+)/(-?\\d+)/([0-9a-f:.,]*)$", word);
    g_auto(GStrv) addresses = parts ? g_strsplit(parts[3] ? parts[3] : "", ",", -1) : NULL;
    pci_address_t address = 0;

    if (!parts || !text_to_int(parts[1], -1, G_MAXINT, &copy->created) ||
        !text_to_int(parts[2], -1, G_MAXINT, &copy->owner)) {
        return false;
    }
    copy->devices = pci_set_new();
    for (char **text = addresses; *text && **text; text++) {
        if (g_str_equal(*text, "...")) {
            copy->partial = true;
        } else if (pci_parse(*text, &address)) {
            pci_set_add(copy->devices, address);
        } else {
            return false;
        }
    }
    return true;
}

static bool
parse_event(char **words, struct vm_event *event, GError **error)
{
    guint count = g_strv_length(words);
    bool is_whole = count == 3 || (count == 4 && parse_copy(words[3], &event->copy));

    for (size_t i = 0; is_whole && i < G_N_ELEMENTS(event_names); i++) {
        event->trigger.event = g_strcmp0(event_names[i], words[0]) == 0 ? i : event->trigger.event;
    }
    if (event->trigger.event != EVENT_NONE &&
        text_to_int(words[1], 0, G_MAXINT, &event->trigger.vm_id)) {
        if (g_str_has_prefix(words[2], "--host-name=")) {
            event->host_name = words[2] + strlen("--host-name=");
            return true;
        }
        if (g_str_has_prefix(words[2], "--host-id=") &&
            text_to_int(words[2] + strlen("--host-id="), 0, G_MAXINT, &event->host_id)) {
            return true;
        }
    }
    return fail(error, ERROR_USAGE,
                "usage: sync start|started|stop VM_ID --host-id=N|--host-name=NAME");
}

/* The words of the request.  Sets *only_host_id if it comes with a host's key. */
static char **
read_request(int argc, char **argv, int *only_host_id)
{
    const char *command = g_getenv("SSH_ORIGINAL_COMMAND");

    if (argc == 3 && g_str_equal(argv[1], "--for-host") &&
        text_to_int(argv[2], 0, G_MAXINT, only_host_id)) {
        return g_strsplit(command ? command : "", " ", 5);
    }
    return g_strdupv(argv + MIN(argc, 1));
}

/* All that a sync needs beyond the host itself.  Setup tries the leaves from the front-end. */
static int
check(const struct settings *settings, struct one *one, const struct vm_event *event)
{
    g_autoptr(GError) error = NULL;
    bool on_host = event->only_host_id < 0;
    int term = 0;

    if (!on_host && event->only_host_id != event->host_id) {
        error_set(&error, ERROR_FAILED,
                  "its key is authorised for host %d; run 'sudo onefabric setup'",
                  event->only_host_id);
        return error_report(error);
    }

    g_autoptr(host_t) host = on_host || one_check_leader(one, &term, &error)
                                 ? one_read_host(one, event->host_id, &error)
                                 : NULL;
    g_autoptr(GPtrArray) tenants = host ? one_read_tenants(one, &error) : NULL;
    g_autoptr(GPtrArray) leaves =
        tenants && on_host ? hosts_leaves(&(GPtrArray){(void **)&host, 1}) : NULL;

    FOR_EACH (char, leaf, leaves) {
        visit_end(error ? NULL : visit_leaf(settings, leaf, &error));
    }

    int status = error ? (int)error_report(error) : STATUS_OK;

    return error_is(error, ERROR_NOT_LEADER) ? STATUS_NOT_LEADER : status;
}

/* A host that is also a front-end must not use oneadmin's account for this. */
static struct one *
open_oned(const struct settings *settings, bool on_host, GError **error)
{
    if (on_host && *settings->one_auth) {
        g_setenv("ONE_AUTH", settings->one_auth, TRUE);
    }
    if (on_host && *settings->one_endpoint) {
        g_setenv("ONE_XMLRPC", settings->one_endpoint, TRUE);
    }
    return one_open(settings->connect_timeout, error);
}

int
main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct vm_event event = {.host_id = -1, .only_host_id = -1};
    g_auto(GStrv) words = read_request(argc, argv, &event.only_host_id);
    bool on_host = event.only_host_id < 0;

    program_start();

    g_autoptr(settings_t) settings =
        parse_event(words, &event, &error) ? settings_load(&error) : NULL;
    g_autoptr(one_t) one = settings ? open_oned(settings, on_host, &error) : NULL;
    g_autoptr(GArray) copied_devices G_GNUC_UNUSED = event.copy.devices;

    if (!one) {
        return error_report(error);
    }
    printf("wait %d\n", settings_event_timeout(settings));
    fflush(stdout);
    if (event.trigger.event == EVENT_CHANGE) {
        return check(settings, one, &event);
    }

    g_autofree char *directory = g_path_get_dirname(argv[0]);
    g_autofree char *host_program = on_host ? g_build_filename(directory, "host", NULL) : NULL;
    g_autofree char *actor =
        g_strdup_printf("hook:%s@%s", event_names[event.trigger.event], g_get_host_name());
    g_autoptr(GPtrArray) report = report_new();
    enum exit_status status =
        sync_vm(&(struct sync){settings, all_planes, one, actor, host_program, NULL, false}, &event,
                report);

    narrate_to_tenant(report, event.trigger.vm_id);
    return (int)status;
}

/* The host's command, which is also installed as opennebula-fabricmanager.rb. */
#include <stdio.h>

#include "../remotes/host/actions.h"
#include "audit/audit.h"
#include "bridge.h"
#include "image.h"
#include "keeper.h"
#include "planes/nvswitch/by_hand.h"
#include "planes/nvswitch/transcript.h"
#include "power.h"
#include "util/account.h"
#include "util/option.h"
#include "util/process.h"
#include "util/program.h"
#include "util/text.h"

struct invocation {
    gboolean status, list, audit, start, stop, fetch, restore, watch, find_bridge;
    char **activate, **deactivate, **exec; /* As often as they were given. */
    gboolean csv, force;
};

static bool
parse(struct invocation *request, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"status", 0, 0, G_OPTION_ARG_NONE, &request->status, "Show the service and the Service VM",
         NULL},
        {"list", 0, 0, G_OPTION_ARG_NONE, &request->list, "List the partitions", NULL},
        {"activate", 0, 0, G_OPTION_ARG_STRING_ARRAY, &request->activate,
         "Activate a partition until it is deactivated by hand", "ID"},
        {"deactivate", 0, 0, G_OPTION_ARG_STRING_ARRAY, &request->deactivate,
         "Deactivate a partition", "ID"},
        {"audit", 0, 0, G_OPTION_ARG_NONE, &request->audit,
         "Judge the switches' routes against the partitions", NULL},
        {"exec", 0, 0, G_OPTION_ARG_STRING_ARRAY, &request->exec,
         "Run a shell command in the Service VM", "COMMAND"},
        {"start", 0, 0, G_OPTION_ARG_NONE, &request->start,
         "Start the Service VM, wait for Fabric Manager, and restore", NULL},
        {"stop", 0, 0, G_OPTION_ARG_NONE, &request->stop, "Stop the Service VM", NULL},
        {"fetch", 0, 0, G_OPTION_ARG_NONE, &request->fetch, "Only fetch its image", NULL},
        {"restore", 0, 0, G_OPTION_ARG_NONE, &request->restore,
         "Activate the partitions of running VMs, and those activated by hand", NULL},
        {"watch", 0, 0, G_OPTION_ARG_NONE, &request->watch, "Do that every few seconds", NULL},
        {"find-bridge", 0, 0, G_OPTION_ARG_NONE, &request->find_bridge,
         "As root, find the bridge to the NVSwitches of a B200 or B300", NULL},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &request->csv, "List as CSV", NULL},
        {"force", 0, 0, G_OPTION_ARG_NONE, &request->force,
         "Deactivate or stop under a running VM; fetch over an image", NULL},
        {0},
    };
    g_autoptr(GOptionContext) parser = g_option_context_new(NULL);

    g_option_context_set_summary(
        parser, "Run this host's Fabric Manager Service VM and its NVSwitch partitions");
    g_option_context_set_description(parser, "Example:\n  " ENTERPRISE_SCRIPT " --activate 1\n");
    g_option_context_add_main_entries(parser, entries, NULL);
    if (!g_option_context_parse(parser, &argc, &argv, error) ||
        !option_check_single("activate", request->activate, error) ||
        !option_check_single("deactivate", request->deactivate, error) ||
        !option_check_single("exec", request->exec, error)) {
        return false;
    }

    int jobs = request->status + request->list + request->audit + request->start + request->stop +
               request->fetch + request->restore + request->watch + request->find_bridge +
               !!request->activate + !!request->deactivate + !!request->exec;

    if (jobs != 1 || argc != 1) {
        return fail(error, ERROR_USAGE, "give one thing to do; see --help");
    }
    if (!request->list && request->csv) {
        return fail(error, ERROR_USAGE, "--csv goes only with --list");
    }
    return true;
}

static int
show_status(struct session *session, GError **error)
{
    static const char *const states[] = {"no state",    "running",  "idle",    "paused",
                                         "in shutdown", "shut off", "crashed", "pmsuspended"};
    g_autoptr(stream_t) systemctl =
        process_start((const char *[]){"systemctl", "status", "--no-pager",
                                       "opennebula-fabricmanager.service", NULL},
                      NULL);
    bool told = systemctl && stream_finish(systemctl, NULL, deadline_in(10), NULL);
    int state = VIR_DOMAIN_NOSTATE;

    printf("Systemd service status:\n%s%s\n",
           told ? systemctl->out->str : "systemctl does not answer\n",
           told ? systemctl->err->str : "");
    session_allow(session, session->settings->service_vm_timeout);
    if (!session_service_vm(session, error)) {
        printf("VM state (libvirt): %s\n",
               error_is(*error, ERROR_UNKNOWN) ? "unknown" : "not defined");
        return STATUS_FAILED;
    }
    virDomainGetState(session->service_vm, &state, NULL, 0);
    printf("VM state (libvirt): %s\n", states[state < (int)G_N_ELEMENTS(states) ? state : 0]);

    g_autoptr(board_t) board = read_board(session, false, error);

    return board ? STATUS_OK : STATUS_FAILED;
}

/* Takes 'taken', the action's arguments. */
static int
run_action(struct session *session, const char *actor, const char *action, json_t *taken,
           GError **error)
{
    const struct settings *settings = session->settings;
    g_autoptr(json_t) arguments = taken;
    g_autoptr(host_t) host = host_new(-1, g_get_host_name());
    int seconds = settings->service_vm_timeout + json_int_at(arguments, "seconds", 0);

    session_allow(session, settings->sync_timeout);
    by_hand_record(settings, actor, host, action, arguments, NULL, NULL);

    bool changes_partition = json_at(arguments, "id") != NULL;
    g_autoptr(json_t) result = NULL;

    if (!changes_partition || session_lock(session, error)) {
        result = action_run_named(session, action, arguments, seconds, error);
    }
    by_hand_record(settings, actor, host, action, arguments, result, *error);
    if (!result) {
        return STATUS_FAILED;
    }
    return transcript_print(action, arguments, result, "onefabric: ");
}

static bool
run_service_job(struct session *session, const struct invocation *request, GError **error)
{
    if (request->restore) {
        return keeper_restore(session, error);
    }

    g_autoptr(service_settings_t) settings = service_settings_load(error);

    if (!settings) {
        return false;
    }
    if (request->fetch) {
        g_autofree char *image = image_prepare(settings, request->force, error);

        return image != NULL;
    }
    if (request->stop) {
        return power_stop(session, settings, request->force, error);
    }
    return power_start(session, settings, error) && keeper_restore(session, error);
}

static int
run(struct session *session, const struct invocation *request, const char *actor, GError **error)
{
    char **given = request->activate ? request->activate : request->deactivate;
    const char *partition = given ? given[0] : NULL;
    int id = 0;

    if (partition && !text_to_int(partition, 0, G_MAXINT, &id)) {
        error_set(error, ERROR_USAGE, "'%s' is not a partition id; see --list", partition);
        return STATUS_USAGE;
    }
    if (partition) {
        return run_action(session, actor, "set-by-hand",
                          json_pack("{s:i, s:b, s:b}", "id", id, "active",
                                    request->activate != NULL, "force", request->force),
                          error);
    }
    if (request->exec) {
        return run_action(session, actor, "exec",
                          json_pack("{s:o, s:i}", "command", json_text(request->exec[0]), "seconds",
                                    session->settings->service_vm_timeout),
                          error);
    }
    if (request->list || request->audit) {
        return run_action(session, actor, request->list ? "print-partitions" : "audit",
                          json_pack("{s:b}", "csv", request->csv), error);
    }
    if (request->status) {
        return show_status(session, error);
    }
    if (request->watch) {
        keeper_watch(session->settings);
        return STATUS_OK;
    }
    return run_service_job(session, request, error) ? STATUS_OK : STATUS_FAILED;
}

int
main(int argc, char **argv)
{
    static struct invocation request;
    g_autoptr(GError) error = NULL;

    program_start();
    setvbuf(stdout, NULL, _IOLBF, 0);

    g_autofree char *actor = audit_actor();

    if (!parse(&request, argc, argv, &error)) {
        return program_end(error_report(error));
    }
    if (request.find_bridge) {
        if (!find_and_record_bridge(&error)) {
            return program_end(error_report(error));
        }
        return program_end(STATUS_OK);
    }
    /* Files that root made would lock the hooks out. */
    if (!account_become_oneadmin(false, &error)) {
        return program_end(error_report(error));
    }

    g_autoptr(settings_t) settings = settings_load(&error);

    if (!settings) {
        return program_end(error_report(error));
    }

    struct session session = {.settings = settings};
    int status = run(&session, &request, actor, &error);

    session_end(&session);
    if (error) {
        status = error_report(error);
    }
    return program_end(status);
}

/* The action behind the hooks and the gate: sync start|started|stop VM_ID
 * --host-id=N|--host-name=NAME Exits 0 for yes, 1 for no, and with anything else if it could not
 * ask. */
#include <stdio.h>

#include "planes/planes.h"
#include "sync/narrate.h"
#include "sync/sync.h"
#include "util/program.h"
#include "util/text.h"

static bool
parse_event(int argc, char **argv, struct vm_event *event, GError **error)
{
    static const char *const names[] = {
        [EVENT_START] = "start", [EVENT_STARTED] = "started", [EVENT_STOP] = "stop"};

    *event = (struct vm_event){.host_id = -1};
    for (size_t i = 0; argc == 4 && i < G_N_ELEMENTS(names); i++) {
        event->trigger.event = g_strcmp0(names[i], argv[1]) == 0 ? i : event->trigger.event;
    }
    if (event->trigger.event != EVENT_NONE &&
        text_to_int(argv[2], 0, G_MAXINT, &event->trigger.vm_id)) {
        if (g_str_has_prefix(argv[3], "--host-name=")) {
            event->host_name = argv[3] + strlen("--host-name=");
            return true;
        }
        if (g_str_has_prefix(argv[3], "--host-id=") &&
            text_to_int(argv[3] + strlen("--host-id="), 0, G_MAXINT, &event->host_id)) {
            return true;
        }
    }
    return fail(error, ERROR_USAGE,
                "usage: sync start|started|stop VM_ID --host-id=N|--host-name=NAME");
}

int
main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct vm_event event;

    program_start();

    g_autoptr(settings_t) settings =
        parse_event(argc, argv, &event, &error) ? settings_load(&error) : NULL;
    g_autoptr(one_t) one = settings ? one_open(settings->connect_timeout, &error) : NULL;

    if (!one) {
        return error_report(error);
    }
    printf("wait %d\n", sync_vm_timeout(settings));
    fflush(stdout);

    g_autofree char *directory = g_path_get_dirname(argv[0]);
    g_autofree char *host_program = g_build_filename(directory, "host", NULL);
    g_autofree char *actor = g_strdup_printf("hook:%s@%s", argv[1], g_get_host_name());
    g_autoptr(GPtrArray) report = report_new();
    enum exit_status status =
        sync_vm(&(struct sync){settings, all_planes, one, actor, host_program}, &event, report);

    narrate(report);
    return (int)status;
}

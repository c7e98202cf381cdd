/* The program that does what only a host can: hold its lock, read libvirt, reach the Service VM.
 * 'host serve' answers requests on standard input until it ends; 'host probe' is for monitoring,
 * and 'host refresh' has the monitor agent run it now. */
#include <signal.h>
#include <stdio.h>

#include "actions.h"
#include "remote/protocol.h"
#include "util/program.h"

#define PROBE_SECONDS 7
#define IDLE_SECONDS 7200
#define MAX_REQUEST_BYTES (1 << 20)

static const struct {
    const char *name;
    action_fn *run;
} actions[] = {
    {"lock", action_lock},
    {"inspect", action_inspect},
    {"set-grants", action_set_grants},
    {"audit-log", action_audit_log},
    {"partitions", action_partitions},
    {"print-partitions", action_print_partitions},
    {"set-partition", action_set_partition},
    {"set-by-hand", action_set_by_hand},
};

/* libvirt's calls cannot be interrupted.  Ending also frees the lock. */
static void
on_alarm(int signal_number G_GNUC_UNUSED)
{
    static const char message[] =
        "libvirt or the Service VM does not answer; check them with virsh\n";

    _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? STATUS_FAILED : STATUS_UNKNOWN);
}

static json_t *
run_request(struct session *session, const char *line, GError **error)
{
    g_autoptr(json_t) request = remote_decode_request(line, error);
    const char *name = json_text_at(request, "action");
    int timeout = CLAMP(json_int_at(request, "timeout", 1), 1, IDLE_SECONDS);

    if (!request) {
        return NULL;
    }
    session->deadline = deadline_in(timeout);
    alarm((unsigned)timeout + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        if (g_strcmp0(actions[i].name, name) == 0) {
            return actions[i].run(session, json_at(request, "arguments"), error);
        }
    }
    error_set(error, ERROR_UNKNOWN,
              "the host does not know this action; run 'onehost sync --force'");
    return NULL;
}

static void
serve(struct session *session)
{
    g_autofree char *line = g_malloc(MAX_REQUEST_BYTES);

    alarm(IDLE_SECONDS);
    while (fgets(line, MAX_REQUEST_BYTES, stdin)) {
        g_autoptr(GError) error = NULL;
        json_t *result = run_request(session, line, &error);
        g_autofree char *reply = remote_encode_reply(result, error);

        fputs(reply, stdout);
        fflush(stdout);
        alarm(session->lease_end ? (unsigned)deadline_seconds_left(session->lease_end)
                                 : IDLE_SECONDS);
    }
}

int
main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    bool probe = argc == 2 && g_str_equal(argv[1], "probe");

    program_start();
    signal(SIGALRM, on_alarm);
    if (argc == 2 && g_str_equal(argv[1], "refresh")) {
        session_end(&(struct session){.changed = true});
        return STATUS_OK;
    }
    if (!probe && (argc != 2 || !g_str_equal(argv[1], "serve"))) {
        fputs("usage: host serve | probe | refresh\n", stderr);
        return STATUS_USAGE;
    }

    g_autoptr(settings_t) settings = settings_load(&error);
    struct session session = {.settings = settings, .deadline = deadline_in(PROBE_SECONDS)};

    if (!settings) {
        return error_report(error);
    }
    if (probe) {
        alarm(PROBE_SECONDS + 1);
        print_probe(&session);
    } else {
        serve(&session);
    }
    session_end(&session);
    return program_end(STATUS_OK);
}

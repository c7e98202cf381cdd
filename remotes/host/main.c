/* The program that does what only a host can: hold its lock, read libvirt, reach the Service VM.
 * 'host serve' answers requests on standard input until it ends; 'host probe' is for monitoring,
 * and 'host refresh' has the monitor agent run it now, on a new reading.  'host clean' is one run
 * of clean_command. */
#include <stdio.h>

#include "actions.h"
#include "remote/protocol.h"
#include "util/program.h"

#define PROBE_SECONDS 7
#define IDLE_SECONDS 7200
#define MAX_REQUEST_BYTES (1 << 20)

static json_t *
run_request(struct session *session, const char *line, GError **error)
{
    g_autoptr(json_t) request = remote_decode_request(line, error);
    const char *name = json_text_at(request, "action");
    int timeout = CLAMP(json_int_at(request, "timeout", 1), 1, IDLE_SECONDS);

    if (!request) {
        return NULL;
    }
    return action_run_named(session, name, json_at(request, "arguments"), timeout, error);
}

/* False if a line is too long. */
static bool
serve(struct session *session)
{
    g_autofree char *line = g_malloc(MAX_REQUEST_BYTES);

    alarm(IDLE_SECONDS);
    while (fgets(line, MAX_REQUEST_BYTES, stdin)) {
        if (strlen(line) == MAX_REQUEST_BYTES - 1) {
            fputs("onefabric: a request is larger than the limit of 1 MiB\n", stderr);
            return false;
        }

        g_autoptr(GError) error = NULL;
        json_t *result = run_request(session, line, &error);
        g_autofree char *reply = remote_encode_reply(result, error);

        fputs(reply, stdout);
        fflush(stdout);
        session_await_request(session, IDLE_SECONDS);
    }
    return true;
}

int
main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    bool probe = argc == 2 && g_str_equal(argv[1], "probe");
    bool clean = argc == 3 && g_str_equal(argv[1], "clean");

    program_start();
    program_answer_version(argc, argv);
    if (argc == 2 && g_str_equal(argv[1], "refresh")) {
        struct session refresh = {.changed = true};
        struct known known = session_known(&refresh);

        known_forget(&known);
        session_end(&refresh);
        return STATUS_OK;
    }
    if (!probe && !clean && (argc != 2 || !g_str_equal(argv[1], "serve"))) {
        fputs("usage: host serve | probe | refresh\n", stderr);
        return STATUS_USAGE;
    }

    g_autoptr(settings_t) settings = settings_load(&error);
    struct session session = {.settings = settings};
    enum exit_status status = STATUS_OK;

    if (!settings) {
        return error_report(error);
    }
    if (probe) {
        session_allow(&session, PROBE_SECONDS);
        print_probe(&session);
    } else if (clean) {
        status = run_cleaning(&session, argv[2], &error) ? STATUS_OK : error_report(error);
    } else if (!serve(&session)) {
        status = STATUS_USAGE;
    }
    session_end(&session);
    return program_end(status);
}

/* onefabricd: the REST API, the console and the background sync. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>

#include "listener.h"
#include "operations.h"
#include "util/account.h"
#include "util/file.h"
#include "util/program.h"
#include "watch.h"

static bool
read_options(char **argv, GError **error)
{
    gboolean version = FALSE;
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GOptionContext) parser = g_option_context_new(NULL);

    g_option_context_set_summary(
        parser,
        "Serves onefabric's REST API and web console, and repairs drift.  Its settings are in onefabric.conf.");
    g_option_context_add_main_entries(
        parser,
        (GOptionEntry[]){
            {"version", 'V', 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL}, {0}},
        NULL);
    if (!g_option_context_parse_strv(parser, &words, error)) {
        return false;
    }
    if (version) {
        puts(PACKAGE_STRING);
        exit(program_end(STATUS_OK));
    }
    return !words[1] || fail(error, ERROR_USAGE, "onefabricd takes no arguments");
}

static bool
serve(struct server *server, GError **error)
{
    sigset_t signals;
    int received = 0;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    struct listener *listener = listener_start(server, error);

    if (!listener) {
        return false;
    }

    GThread *worker = g_thread_new("operations", operations_work, server);
    GThread *watcher = g_thread_new("watch", watch_run, server);

    sigwait(&signals, &received);
    g_atomic_int_set(&server->stopping, TRUE);
    operations_wake();
    listener_stop(listener);
    g_thread_join(worker);
    g_thread_join(watcher);
    return true;
}

int
main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;

    program_start();
    /* Each connection has a thread, and would else keep a heap of its own. */
    mallopt(M_ARENA_MAX, 2);

    g_autoptr(settings_t) settings =
        read_options(argv, &error) && account_become_oneadmin(false, &error) ? settings_load(&error)
                                                                             : NULL;
    g_autoptr(one_t) one = settings ? one_open(settings->connect_timeout, &error) : NULL;
    g_autofree char *text = one ? file_read_text(PKGDATADIR "/openapi.json", &error) : NULL;
    g_autoptr(json_t) openapi = text ? json_from_text(text, &error) : NULL;

    if (!openapi || !serve(&(struct server){settings, one, openapi, FALSE}, &error)) {
        return error_report(error);
    }
    return program_end(STATUS_OK);
}

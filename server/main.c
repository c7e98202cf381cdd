/* onefabricd: the REST API, the console and the background sync. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "background.h"
#include "daemon.h"
#include "hook_server.h"
#include "link_reading.h"
#include "listener.h"
#include "util/account.h"
#include "util/program.h"
#include "worker.h"

#define MAX_HOOK_REQUESTS 128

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
    if (words[1]) {
        return fail(error, ERROR_USAGE, "onefabricd takes no arguments");
    }
    return true;
}

/* Several jobs run at once, each with connections to many hosts and leaves, beside the clients'
 * connections.  The usual soft limit of 1024 is too low for that. */
static void
raise_file_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* NULL is no reason to end, since hooks do not need the daemon. */
static struct hook_server *
serve_hooks(void)
{
    g_autoptr(GError) error = NULL;
    struct hook_server *hooks = hook_server_start(MAX_HOOK_REQUESTS, &error);

    if (!hooks) {
        fprintf(stderr, "onefabricd: hooks will work without this daemon: %s\n", error->message);
    }
    return hooks;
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

    struct hook_server *hooks = serve_hooks();
    struct listener *listener = listener_start(server, error);

    if (!listener) {
        hook_server_free(hooks);
        return false;
    }

    GThread *worker = g_thread_new("operations", worker_run, server);
    GThread *background = g_thread_new("background", background_run, server);
    GThread *links = g_thread_new("links", link_reading_run, server);

    sigwait(&signals, &received);
    hook_server_stop(hooks);
    daemon_stop(server);
    listener_stop(listener);
    g_thread_join(worker);
    g_thread_join(background);
    g_thread_join(links);
    hook_server_free(hooks);
    return true;
}

static void
tune_heap(void)
{
    /* Each connection has a thread, and would else keep a heap of its own. */
    mallopt(M_ARENA_MAX, 2);
    /* A pool's text goes back to the system, and leaves no hole for small objects to pin. */
    mallopt(M_MMAP_THRESHOLD, 1024 * 1024);
}

int
main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;

    program_start();
    tune_heap();
    raise_file_limit();

    if (!read_options(argv, &error) || !account_become_oneadmin(false, &error)) {
        return error_report(error);
    }

    g_autoptr(settings_t) settings = settings_load(&error);

    if (!settings) {
        return error_report(error);
    }

    struct server *server = daemon_new(settings, PKGDATADIR, &error);

    if (!server) {
        return error_report(error);
    }

    bool served = serve(server, &error);

    daemon_free(server);
    if (!served) {
        return error_report(error);
    }
    return program_end(STATUS_OK);
}

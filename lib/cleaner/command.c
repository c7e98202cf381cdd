#include "cleaner/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/text.h"

#define LAST_WORDS_BYTES 160
#define INHERITED_LOCK_FD 9

/* Of timeout(1). */
#define STATUS_TIMED_OUT 124

static char *
read_last_words(int log)
{
    char tail[LAST_WORDS_BYTES + 1] = "";
    off_t from = MAX(lseek(log, 0, SEEK_END) - LAST_WORDS_BYTES, 0);
    ssize_t length = pread(log, tail, LAST_WORDS_BYTES, from);

    for (ssize_t i = 0; i < length; i++) {
        if (!tail[i]) {
            tail[i] = ' ';
        }
    }

    const char *next_line = strchr(g_strchomp(tail), '\n');

    return g_strstrip(text_one_line(from && next_line ? next_line : tail));
}

/* timeout(1) keeps the deadline even if this process dies, and leads a group of its own. */
static bool
start(const struct settings *settings, const char *address, int log, int lock, GPid *pid,
      GError **error)
{
    static const char *const environment[] = {
        "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", NULL};
    g_autofree char *line =
        g_strdup_printf("/usr/bin/timeout --kill-after=10 %d %s %s", settings->clean_timeout,
                        settings->clean_command, address);
    g_auto(GStrv) argv = g_regex_split_simple("\\h+", line, 0, 0);

    return g_spawn_async_with_pipes_and_fds(
        "/", (const char *const *)argv, environment,
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDIN_FROM_DEV_NULL, NULL, NULL, -1, log, log, &lock,
        (int[]){INHERITED_LOCK_FD}, 1, pid, NULL, NULL, NULL, error);
}

static char *
await_end(const struct settings *settings, GPid pid, gint64 began)
{
    siginfo_t end = {0};

    if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT)) != 0) {
        return g_strdup_printf("could not be waited for (%s)", g_strerror(errno));
    }

    bool has_exited = end.si_code == CLD_EXITED;
    bool is_overdue = (g_get_monotonic_time() - began) / G_USEC_PER_SEC >= settings->clean_timeout;

    /* What it has left behind must not go on working on the device. */
    kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);

    /* The SIGKILL of timeout(1) goes to its whole group, and so ends it too. */
    if (!has_exited && is_overdue) {
        return g_strdup_printf("did not end within %d s (clean_timeout), and was killed",
                               settings->clean_timeout);
    }
    if (!has_exited) {
        return g_strdup_printf("was killed by signal %d", end.si_status);
    }
    if (end.si_status == STATUS_TIMED_OUT) {
        return g_strdup_printf("did not end within %d s (clean_timeout)", settings->clean_timeout);
    }
    return end.si_status ? g_strdup_printf("ended with status %d", end.si_status) : NULL;
}

char *
clean_command_run(const struct settings *settings, const char *address, const char *log_path,
                  int lock)
{
    int log = open(log_path, O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    g_autoptr(GError) error = NULL;
    gint64 began = g_get_monotonic_time();
    GPid pid = 0;

    if (log < 0) {
        return g_strdup_printf("did not start: cannot write %s: %s", log_path, g_strerror(errno));
    }

    g_autofree char *failure = start(settings, address, log, lock, &pid, &error)
                                   ? await_end(settings, pid, began)
                                   : g_strconcat("did not start: ", error->message, NULL);
    g_autofree char *words = read_last_words(log);

    close(log);
    if (failure && *words) {
        return g_strconcat(failure, ": ", words, NULL);
    }
    return g_steal_pointer(&failure);
}

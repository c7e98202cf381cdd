#include "util/process.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct process {
    struct stream stream;
    GPid pid; /* 0 once reaped. */
    int input;
    int outputs[2];
};

static void
close_fd(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
        *fd = -1;
    }
}

static void
process_pump(struct stream *stream, int ms)
{
    struct process *process = (struct process *)stream;
    struct pollfd fds[] = {{process->outputs[0], POLLIN, 0}, {process->outputs[1], POLLIN, 0}};
    GString *buffers[] = {stream->out, stream->err};
    bool drained = fds[0].fd < 0 && fds[1].fd < 0;
    int status = 0;

    if (drained && waitpid(process->pid, &status, WNOHANG) != 0) {
        process->pid = 0;
        stream->ended = true;
        stream->status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
        return;
    }
    poll(fds, 2, drained ? MIN(ms, 1) : ms);
    for (int i = 0; i < 2; i++) {
        char chunk[65536];

        if (!fds[i].revents) {
            continue;
        }

        ssize_t length = read(fds[i].fd, chunk, sizeof chunk);

        if (length > 0) {
            g_string_append_len(buffers[i], chunk, length);
        } else if (length == 0 || errno != EINTR) {
            close_fd(&process->outputs[i]);
        }
    }
}

static bool
process_write(struct stream *stream, const char *text, deadline_t deadline)
{
    struct pollfd fd = {((struct process *)stream)->input, POLLOUT, 0};

    for (size_t left = strlen(text); left > 0;) {
        if (poll(&fd, 1, deadline_ms_left(deadline)) <= 0) {
            return false;
        }

        ssize_t length = write(fd.fd, text, left);

        if (length < 0) {
            return false;
        }
        text += length;
        left -= length;
    }
    return true;
}

static void
process_close_input(struct stream *stream)
{
    close_fd(&((struct process *)stream)->input);
}

static void
process_destroy(struct stream *stream)
{
    struct process *process = (struct process *)stream;

    close_fd(&process->input);
    close_fd(&process->outputs[0]);
    close_fd(&process->outputs[1]);
    /* A program run through sudo cannot be killed, and so must not be waited for. */
    if (process->pid && kill(process->pid, SIGKILL) == 0) {
        waitpid(process->pid, NULL, 0);
    }
}

static const struct stream_class process_class = {
    process_pump,
    process_write,
    process_close_input,
    process_destroy,
};

static struct stream *
start(const char *const *argv, char **environment, GSpawnChildSetupFunc prepare, GError **error)
{
    g_autofree struct process *process = g_new0(struct process, 1);
    g_autoptr(GError) cause = NULL;

    if (!g_spawn_async_with_pipes(
            NULL, (char **)argv, environment,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, prepare, NULL,
            &process->pid, &process->input, &process->outputs[0], &process->outputs[1], &cause)) {
        error_set(error, ERROR_UNKNOWN, "%s", cause->message);
        return NULL;
    }
    g_unix_set_fd_nonblocking(process->input, TRUE, NULL);
    stream_init(&process->stream, &process_class);
    return (struct stream *)g_steal_pointer(&process);
}

struct stream *
process_start(const char *const *argv, GError **error)
{
    return start(argv, NULL, NULL, error);
}

static void
die_with_parent(void *unused G_GNUC_UNUSED)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

struct stream *
process_start_bound(const char *const *argv, char **environment, GError **error)
{
    return start(argv, environment, die_with_parent, error);
}

static void
regain_root(void *unused G_GNUC_UNUSED)
{
    /* Without the right, the program says which file it cannot write. */
    int result G_GNUC_UNUSED = setresuid(0, 0, 0);
}

struct stream *
process_start_privileged(const char *const *argv, GError **error)
{
    return start(argv, NULL, regain_root, error);
}

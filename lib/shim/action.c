#include "shim/action.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "shim/host.h"

#define START_SECONDS 10
#define MAX_WAIT_SECONDS 86400
#define CANNOT_RUN 127

static long
now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static pid_t
start(const char *const *argv, struct pollfd outputs[2])
{
    int out[2];
    int err[2];

    if (pipe2(out, O_CLOEXEC) != 0 || pipe2(err, O_CLOEXEC) != 0) {
        return -1;
    }

    pid_t pid = fork();

    if (pid == 0) {
        int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

        setpgid(0, 0);
        dup2(nothing, STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        dup2(err[1], STDERR_FILENO);
        execv(argv[0], (char *const *)argv);
        dprintf(STDERR_FILENO, "onefabric: cannot run %s: %s; run 'onehost sync --force'\n",
                argv[0], strerror(errno));
        _exit(CANNOT_RUN);
    }
    close(out[1]);
    close(err[1]);
    outputs[0] = (struct pollfd){out[0], POLLIN, 0};
    outputs[1] = (struct pollfd){err[0], POLLIN, 0};
    return pid;
}

static void
collect(struct pollfd *output, char *text, bool *cut)
{
    char chunk[4096];
    ssize_t got = read(output->fd, chunk, sizeof chunk);
    size_t used = strlen(text);

    if (got <= 0) {
        close(output->fd);
        output->fd = -1;
    } else if (used + (size_t)got >= ACTION_MAX_OUTPUT || memchr(chunk, '\0', (size_t)got)) {
        *cut = true;
    } else {
        memcpy(text + used, chunk, (size_t)got);
        text[used + (size_t)got] = '\0';
    }
}

static long
allowed_seconds(const struct action_result *result, int seconds, bool may_extend)
{
    if (!may_extend || strncmp(result->out, "wait ", 5) != 0) {
        return seconds;
    }

    long asked = strtol(result->out + 5, NULL, 10);

    return asked > 0 && asked <= MAX_WAIT_SECONDS ? asked : seconds;
}

void
action_run(const char *const *argv, int seconds, bool may_extend, struct action_result *result)
{
    struct pollfd outputs[2];
    char *texts[] = {result->out, result->err};
    long started = now_ms();
    pid_t pid = start(argv, outputs);
    int status = 0;

    result->status = -1;
    result->cut = false;
    result->out[0] = result->err[0] = '\0';
    while (pid > 0 && now_ms() - started < 1000 * allowed_seconds(result, seconds, may_extend)) {
        bool drained = outputs[0].fd < 0 && outputs[1].fd < 0;

        if (drained && waitpid(pid, &status, WNOHANG) == pid) {
            result->status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
            return;
        }
        poll(outputs, 2, drained ? 1 : 100);
        for (int i = 0; i < 2; i++) {
            if (outputs[i].revents) {
                collect(&outputs[i], texts[i], &result->cut);
            }
        }
    }
    /* Not waited for: it may be stuck in the kernel. */
    if (pid > 0) {
        kill(-pid, SIGKILL);
    }
}

enum answer
action_sync(const char *remotes, const char *event, int vm_id, const char *host_option,
            const char *copy, struct action_result *result)
{
    AUTO_FREE char *program = shim_format("%s/onefabric/request", remotes);
    AUTO_FREE char *id = shim_format("%d", vm_id);

    action_run((const char *[]){program, event, id, host_option, copy, NULL}, START_SECONDS, true,
               result);
    if (result->status < 0) {
        size_t used = strlen(result->err);

        snprintf(result->err + used, ACTION_MAX_OUTPUT - used,
                 "onefabric: the sync action crashed or ran out of time; run 'onefabric sync'\n");
    }
    if (result->status == 0) {
        return ANSWER_YES;
    }
    return result->status == 1 ? ANSWER_NO : ANSWER_NONE;
}

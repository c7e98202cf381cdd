#include "remote/program.h"

#include "remote/protocol.h"
#include "util/lease.h"
#include "util/process.h"
#include "util/ssh_kept.h"

struct host_program {
    struct ssh_connection *ssh; /* NULL on this machine. */
    struct stream *stream;      /* NULL after a call went unanswered. */
    GMutex mutex;               /* For the stream, which the renewal uses too. */
    struct renewal *renewal;
};

static struct host_program *
host_program_new(struct ssh_connection *ssh, struct stream *stream)
{
    struct host_program *program = g_new(struct host_program, 1);

    *program = (struct host_program){.ssh = ssh, .stream = stream};
    g_mutex_init(&program->mutex);
    return program;
}

static void *
start_over_ssh(const char *host_name, const struct settings *settings, deadline_t deadline,
               GError **error)
{
    g_autofree char *path = g_build_filename(settings->remotes_dir, "onefabric", "host", NULL);
    g_autofree char *quoted = g_shell_quote(path);
    g_autofree char *command = g_strdup_printf("exec %s serve", quoted);
    deadline_t limit = deadline_within(deadline, settings->connect_timeout);
    struct ssh_target target = {.host = host_name};
    struct ssh_connection *ssh = ssh_kept_take(&target, limit);

    if (!ssh) {
        ssh = ssh_open(&target, limit, error);
    }
    if (!ssh) {
        return NULL;
    }

    struct stream *stream = ssh_start(ssh, command, limit, error);

    if (!stream) {
        ssh_close(ssh);
        return NULL;
    }
    return host_program_new(ssh, stream);
}

static void *
start_here(const char *path, GError **error)
{
    struct stream *stream = process_start((const char *[]){path, "serve", NULL}, error);

    if (!stream) {
        return NULL;
    }
    return host_program_new(NULL, stream);
}

static char *
ask(struct stream *stream, const char *request, deadline_t deadline, GError **error)
{
    if (!stream_write(stream, request, deadline, error)) {
        return NULL;
    }
    for (;;) {
        g_autofree char *line = stream_read_line(stream, deadline, error);

        /* A login script may print before the program starts. */
        if (!line || line[0] == '{') {
            return g_steal_pointer(&line);
        }
    }
}

static json_t *
call(void *connection, const char *action, json_t *arguments, deadline_t deadline, GError **error)
{
    struct host_program *program = connection;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&program->mutex);

    if (!program->stream) {
        error_set(error, ERROR_UNKNOWN, "the connection to the host was lost");
        return NULL;
    }

    int timeout = deadline_seconds_left(deadline);
    g_autofree char *request = remote_encode_request(action, json_incref(arguments), timeout);
    g_autoptr(GError) cause = NULL;
    g_autofree char *reply =
        ask(program->stream, request, deadline_in(timeout + REMOTE_GRACE_SECONDS), &cause);

    if (!reply) {
        error_set(error, ERROR_UNKNOWN, "the host's action '%s' did not finish: %s", action,
                  cause->message);
        g_clear_pointer(&program->stream, stream_free);
        return NULL;
    }
    return remote_decode_reply(reply, error);
}

static void
renew(void *connection)
{
    g_autoptr(json_t) arguments = json_object();

    json_decref(call(connection, "renew", arguments, deadline_in(LEASE_SECONDS), NULL));
}

static void
keep_renewing(void *connection)
{
    struct host_program *program = connection;

    if (!program->renewal) {
        program->renewal = renewal_start(renew, program);
    }
}

static bool
is_alive(void *connection)
{
    struct host_program *program = connection;

    /* A renewal under way will find out by itself. */
    if (!g_mutex_trylock(&program->mutex)) {
        return true;
    }

    bool alive = program->stream && stream_is_running(program->stream);

    g_mutex_unlock(&program->mutex);
    return alive;
}

static void
end(void *connection)
{
    struct host_program *program = connection;

    g_clear_pointer(&program->renewal, renewal_stop);

    bool has_ended = program->stream &&
                     stream_finish(program->stream, NULL, deadline_in(REMOTE_GRACE_SECONDS), NULL);

    stream_free(program->stream);
    if (has_ended) {
        ssh_kept_return(program->ssh);
    } else {
        ssh_close(program->ssh);
    }
    g_mutex_clear(&program->mutex);
    g_free(program);
}

const struct remote_class remote_program_class = {
    .open = start_over_ssh,
    .open_here = start_here,
    .call = call,
    .keep_renewing = keep_renewing,
    .is_alive = is_alive,
    .close = end,
};

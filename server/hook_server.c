#include "hook_server.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "sync/handover.h"
#include "util/file.h"
#include "util/unix_socket.h"

#define TRANSFER_SECONDS 5

struct hook_server {
    int max_requests;
    int lock; /* Whoever holds it has the socket. */
    int listener;
    gint stopping;
    GThread *thread;
    GPtrArray *calls; /* struct hook_call; only that thread's. */
};

struct hook_call {
    struct stream *socket;
    GThread *thread;
    GMutex writing; /* Guards the next, so that no sign of life comes within the answer. */
    bool is_answered;
};

static json_t *
serve_request(struct stream *socket)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *line = stream_read_line(socket, deadline_in(TRANSFER_SECONDS), &error);
    g_autoptr(json_t) request = NULL;
    json_t *answer = NULL;

    if (line) {
        request = json_from_text(line, &error);
    }
    if (request) {
        answer = handover_serve(request, all_planes, socket, &error);
    }
    if (!answer) {
        fprintf(stderr, "onefabricd: a request is left to its hook: %s\n", error->message);
        return json_object();
    }
    fprintf(stderr, "onefabricd: served %s, with status %d\n", json_text_at(request, "actor"),
            json_int_at(answer, "status", -1));
    return answer;
}

static void *
run_call(void *pointer)
{
    struct hook_call *call = pointer;
    g_autoptr(json_t) answer = serve_request(call->socket);
    g_autofree char *text = json_to_line(answer);
    g_autofree char *line = g_strconcat(text, "\n", NULL);

    g_mutex_lock(&call->writing);
    stream_write(call->socket, line, deadline_in(TRANSFER_SECONDS), NULL);
    call->is_answered = true;
    g_mutex_unlock(&call->writing);
    return NULL;
}

static void
hook_call_free(void *pointer)
{
    struct hook_call *call = pointer;

    if (call->thread) {
        g_thread_join(call->thread);
    }
    stream_free(call->socket);
    g_mutex_clear(&call->writing);
    g_free(call);
}

/* A hook whose connection is closed does the work itself. */
static void
take_call(struct hook_server *server)
{
    struct stream *socket = unix_socket_accept(server->listener, HANDOVER_SIGN_MS);

    if (!socket) {
        return;
    }

    struct hook_call *call = g_new0(struct hook_call, 1);

    call->socket = socket;
    g_mutex_init(&call->writing);
    if ((int)server->calls->len < server->max_requests && !g_atomic_int_get(&server->stopping)) {
        call->thread = g_thread_try_new("hook", run_call, call, NULL);
    }
    if (call->thread) {
        g_ptr_array_add(server->calls, call);
    } else {
        hook_call_free(call);
    }
}

/* Gives each hook that waits a sign of life, and forgets the others. */
static void
tend_calls(struct hook_server *server)
{
    for (guint i = server->calls->len; i > 0; i--) {
        struct hook_call *call = server->calls->pdata[i - 1];

        if (!g_mutex_trylock(&call->writing)) {
            continue;
        }

        bool is_answered = call->is_answered;

        if (!is_answered) {
            unix_socket_try_write(call->socket, "\n");
        }
        g_mutex_unlock(&call->writing);
        if (is_answered) {
            g_ptr_array_remove_index_fast(server->calls, i - 1);
        }
    }
}

static void *
run_server(void *pointer)
{
    struct hook_server *server = pointer;

    while (!g_atomic_int_get(&server->stopping) || server->calls->len) {
        take_call(server);
        tend_calls(server);
    }
    return NULL;
}

struct hook_server *
hook_server_start(int max_requests, GError **error)
{
    g_autofree char *directory = location_expand(HANDOVER_DIR);
    g_autofree char *lock_path = location_expand(HANDOVER_DIR "/lock");
    g_autofree char *path = location_expand(HANDOVER_SOCKET);
    int lock = file_lock(lock_path, 0, error);
    int listener = -1;

    if (lock < 0) {
        return NULL;
    }
    if (g_chmod(directory, 0700) != 0) {
        error_set(error, ERROR_UNKNOWN, "cannot make %s private: %s", directory, g_strerror(errno));
    } else {
        listener = unix_socket_listen(path, error);
    }
    if (listener < 0) {
        close(lock);
        return NULL;
    }

    struct hook_server *server = g_new0(struct hook_server, 1);

    server->max_requests = max_requests;
    server->lock = lock;
    server->listener = listener;
    server->calls = g_ptr_array_new_with_free_func(hook_call_free);
    server->thread = g_thread_new("hooks", run_server, server);
    return server;
}

void
hook_server_stop(struct hook_server *server)
{
    if (server) {
        g_autofree char *path = location_expand(HANDOVER_SOCKET);

        g_unlink(path);
        g_atomic_int_set(&server->stopping, TRUE);
    }
}

void
hook_server_free(struct hook_server *server)
{
    if (server) {
        hook_server_stop(server);
        g_thread_join(server->thread);
        g_ptr_array_unref(server->calls);
        close(server->listener);
        close(server->lock);
        g_free(server);
    }
}

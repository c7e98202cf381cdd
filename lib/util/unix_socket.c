#include "util/unix_socket.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)
#define WRITE_POLL_MS 250

struct unix_socket {
    struct stream stream;
    int fd;
};

static int
fd_of(const struct stream *stream)
{
    return ((const struct unix_socket *)stream)->fd;
}

static bool
await_events(int fd, short events, int ms)
{
    return poll(&(struct pollfd){fd, events, 0}, 1, ms) > 0;
}

static void
socket_pump(struct stream *stream, int ms)
{
    char chunk[65536];

    if (!await_events(fd_of(stream), POLLIN, ms)) {
        return;
    }

    ssize_t length = read(fd_of(stream), chunk, sizeof chunk);

    if (length > 0) {
        g_string_append_len(stream->out, chunk, length);
    } else if (length == 0 || errno != EAGAIN) {
        stream->ended = true;
    }
}

static bool
socket_write(struct stream *stream, const char *text, deadline_t deadline)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t length = send(fd_of(stream), text, left, MSG_NOSIGNAL);

        if (length >= 0) {
            text += length;
            left -= length;
        } else if (errno != EAGAIN || deadline_passed(deadline)) {
            return false;
        } else {
            await_events(fd_of(stream), POLLOUT, MIN(deadline_ms_left(deadline), WRITE_POLL_MS));
        }
    }
    return true;
}

static void
socket_close_input(struct stream *stream)
{
    shutdown(fd_of(stream), SHUT_WR);
}

static void
socket_destroy(struct stream *stream)
{
    close(fd_of(stream));
}

static const struct stream_class socket_class = {
    .pump = socket_pump,
    .write = socket_write,
    .close_input = socket_close_input,
    .destroy = socket_destroy,
};

/* Takes 'fd'. */
static struct stream *
socket_new(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid()) {
        close(fd);
        return NULL;
    }

    struct unix_socket *self = g_new(struct unix_socket, 1);

    stream_init(&self->stream, &socket_class);
    self->fd = fd;
    return &self->stream;
}

/* Returns -1, and sets errno, on failure. */
static int
open_socket(const char *path, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }

    int fd = socket(AF_UNIX, SOCK_STREAM | FLAGS, 0);
    bool is_open = false;

    if (fd < 0) {
        return -1;
    }
    if (listens) {
        is_open = bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                  listen(fd, SOMAXCONN) == 0;
    } else {
        is_open = connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    }
    if (is_open) {
        return fd;
    }

    int cause = errno;

    close(fd);
    errno = cause;
    return -1;
}

struct stream *
unix_socket_connect(const char *path)
{
    int fd = open_socket(path, false);

    if (fd < 0) {
        return NULL;
    }
    return socket_new(fd);
}

int
unix_socket_listen(const char *path, GError **error)
{
    unlink(path);

    int fd = open_socket(path, true);

    if (fd < 0) {
        error_set(error, ERROR_UNKNOWN, "cannot listen on %s: %s", path, g_strerror(errno));
    }
    return fd;
}

struct stream *
unix_socket_accept(int listener, int ms)
{
    if (!await_events(listener, POLLIN, ms)) {
        return NULL;
    }

    int fd = accept4(listener, NULL, NULL, FLAGS);

    if (fd < 0) {
        /* Out of descriptors, the listener stays ready, and its caller would spin. */
        poll(NULL, 0, ms);
        return NULL;
    }
    return socket_new(fd);
}

void
unix_socket_try_write(struct stream *socket, const char *text)
{
    socket_write(socket, text, 0);
}

bool
unix_socket_peer_has_left(const struct stream *socket)
{
    return await_events(fd_of(socket), POLLRDHUP, 0);
}

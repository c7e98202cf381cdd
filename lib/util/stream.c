#include "util/stream.h"

#include "util/lease.h"

void
stream_init(struct stream *stream, const struct stream_class *class)
{
    *stream = (struct stream){
        .class = class, .out = g_string_new(NULL), .err = g_string_new(NULL), .status = -1};
}

void
stream_free(struct stream *stream)
{
    if (stream) {
        stream->class->destroy(stream);
        g_string_free(stream->out, TRUE);
        g_string_free(stream->err, TRUE);
        g_free(stream);
    }
}

static bool
fail_ended(const struct stream *stream, GError **error)
{
    if (stream->err->len) {
        return fail(error, ERROR_RETRY, "%.500s", stream->err->str);
    }
    return fail(error, ERROR_RETRY, "the other side ended without an answer");
}

bool
stream_renew(struct stream *stream)
{
    if (stream->ended || !deadline_passed(stream->renew_at)) {
        return false;
    }
    stream->renew_at = deadline_in(LEASE_RENEW_SECONDS);
    return stream->class->write(stream, "\n", stream->renew_at);
}

static bool
receive(struct stream *stream, deadline_t deadline, GError **error)
{
    if (deadline_passed(deadline)) {
        return fail(error, ERROR_UNKNOWN, "no answer in time");
    }
    if (stream->out->len + stream->err->len > STREAM_MAX_BYTES) {
        return fail(error, ERROR_UNKNOWN, "the answer is larger than the limit of 32 MiB");
    }
    /* To write to a connection may also receive from it. */
    if (!stream->lease || !stream_renew(stream->lease)) {
        stream->class->pump(stream, MIN(deadline_ms_left(deadline), 250));
    }
    return true;
}

bool
stream_write(struct stream *stream, const char *text, deadline_t deadline, GError **error)
{
    if (stream->class->write(stream, text, deadline)) {
        return true;
    }
    /* What the program said as it ended explains more than a broken pipe. */
    stream_wait(stream, deadline_within(deadline, 1), NULL);
    return fail_ended(stream, error);
}

char *
stream_read_line(struct stream *stream, deadline_t deadline, GError **error)
{
    const char *end = NULL;
    size_t searched = 0;

    while (!(end = memchr(stream->out->str + searched, '\n', stream->out->len - searched))) {
        searched = stream->out->len;
        if (stream->ended) {
            fail_ended(stream, error);
            return NULL;
        }
        if (!receive(stream, deadline, error)) {
            return NULL;
        }
    }

    gssize length = end - stream->out->str;
    char *line = g_strndup(stream->out->str, length);

    g_string_erase(stream->out, 0, length + 1);
    return line;
}

bool
stream_wait(struct stream *stream, deadline_t deadline, GError **error)
{
    while (!stream->ended) {
        if (!receive(stream, deadline, error)) {
            return false;
        }
    }
    return true;
}

bool
stream_finish(struct stream *stream, const char *input, deadline_t deadline, GError **error)
{
    if (input && !stream_write(stream, input, deadline, error)) {
        return false;
    }
    stream->class->close_input(stream);
    return stream_wait(stream, deadline, error);
}

bool
stream_is_running(struct stream *stream)
{
    if (!stream->ended) {
        stream->class->pump(stream, 0);
    }
    return !stream->ended;
}

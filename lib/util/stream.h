/* A running program, here or at the far end of an SSH channel, that we write to and read from
 * under a deadline. */
#pragma once

#include "util/deadline.h"
#include "util/error.h"

#define STREAM_MAX_BYTES (32 << 20)

struct stream {
    const struct stream_class *class;
    GString *out; /* Received and not yet taken. */
    GString *err;
    bool ended;
    int status; /* The exit status once ended; -1 for a signal or a lost connection. */

    struct stream *lease; /* If set, another stream, which is renewed while this one is awaited. */
    deadline_t renew_at;
};
typedef struct stream stream_t;

struct stream_class {
    /* Waits up to 'ms' for something to happen, and updates the stream's members. */
    void (*pump)(struct stream *, int ms);
    bool (*write)(struct stream *, const char *text, deadline_t);
    void (*close_input)(struct stream *);
    /* Ends the program if it still runs, and releases all but the stream itself. */
    void (*destroy)(struct stream *);
};

void stream_init(struct stream *stream, const struct stream_class *class);
void stream_free(struct stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stream_t, stream_free)

/* Here and below, an early end is ERROR_RETRY and a passed deadline is ERROR_UNKNOWN. */
bool stream_write(struct stream *stream, const char *text, deadline_t deadline, GError **error);
char *stream_read_line(struct stream *stream, deadline_t deadline, GError **error);

/* Waits for the end; all output is then in 'out' and 'err'. */
bool stream_wait(struct stream *stream, deadline_t deadline, GError **error);

/* Sends 'input' (or NULL) and end of file, then waits for the end. */
bool stream_finish(struct stream *stream, const char *input, deadline_t deadline, GError **error);

bool stream_is_running(struct stream *stream);

/* For a program that holds a lock for as long as lines keep coming: sends one if it is due. */
bool stream_renew(struct stream *stream);

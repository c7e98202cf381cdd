/* Protocol Buffers by their fields' numbers, so that the fake owes nothing to our definition. */
#pragma once

#include <glib.h>

struct proto_field {
    int number;
    guint64 value;    /* A number, or the length of... */
    const char *data; /* ...these bytes, which are else NULL. */
};

/* The fields of one message (struct proto_field), which point into 'data'.  It aborts on bytes that
 * are no message. */
GArray *proto_read(const char *data, size_t size);
GArray *proto_read_inner(const struct proto_field *field);

/* The last field with that number, or NULL. */
const struct proto_field *proto_find(const GArray *fields, int number);

/* An absent field gives 0, an empty text, and a message without fields.  A field of another type
 * aborts. */
guint64 proto_number(const GArray *fields, int number);
char *proto_text(const GArray *fields, int number);
GArray *proto_inner(const GArray *fields, int number);

/* Of guint64, whether they are packed or not. */
GArray *proto_numbers(const GArray *fields, int number);

void proto_put_varint(GString *out, guint64 value);

/* These two leave out a zero and an empty text. */
void proto_put_number(GString *out, int number, guint64 value);
void proto_put_text(GString *out, int number, const char *text);

/* Takes 'inner'. */
void proto_put_inner(GString *out, int number, GString *inner);

/* The body of a gRPC reply.  Takes 'message'. */
GBytes *proto_frame(GString *message);

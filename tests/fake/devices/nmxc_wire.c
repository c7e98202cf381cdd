#include "fake/devices/nmxc_wire.h"

#include "util/each.h"

#define TYPE_VARINT 0
#define TYPE_BYTES 2

static guint64
take_varint(const char **at, const char *end)
{
    guint64 value = 0;

    for (int shift = 0; shift < 64 && *at < end; shift += 7) {
        guint8 byte = (guint8) * (*at)++;

        value |= (guint64)(byte & 0x7f) << shift;
        if (!(byte & 0x80)) {
            return value;
        }
    }
    g_error("NMX-C got a number without an end");
}

GArray *
proto_read(const char *data, size_t size)
{
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct proto_field));
    const char *end = data + size;

    while (data < end) {
        guint64 tag = take_varint(&data, end);
        struct proto_field field = {(int)(tag >> 3), take_varint(&data, end), NULL};

        if ((tag & 7) != TYPE_VARINT) {
            g_assert((tag & 7) == TYPE_BYTES && field.value <= (guint64)(end - data));
            field.data = data;
            data += field.value;
        }
        g_array_append_val(fields, field);
    }
    return fields;
}

GArray *
proto_read_inner(const struct proto_field *field)
{
    g_assert(field->data);
    return proto_read(field->data, field->value);
}

const struct proto_field *
proto_find(const GArray *fields, int number)
{
    const struct proto_field *last = NULL;

    FOR_EACH_VALUE (struct proto_field, field, fields) {
        if (field->number == number) {
            last = field;
        }
    }
    return last;
}

guint64
proto_number(const GArray *fields, int number)
{
    const struct proto_field *field = proto_find(fields, number);

    g_assert(!field || !field->data);
    return field ? field->value : 0;
}

char *
proto_text(const GArray *fields, int number)
{
    const struct proto_field *field = proto_find(fields, number);

    g_assert(!field || field->data);
    return field ? g_strndup(field->data, field->value) : g_strdup("");
}

GArray *
proto_inner(const GArray *fields, int number)
{
    const struct proto_field *field = proto_find(fields, number);

    return field ? proto_read_inner(field) : proto_read("", 0);
}

GArray *
proto_numbers(const GArray *fields, int number)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(guint64));

    FOR_EACH_VALUE (struct proto_field, field, fields) {
        if (field->number == number && !field->data) {
            g_array_append_val(numbers, field->value);
        } else if (field->number == number) {
            for (const char *at = field->data; at < field->data + field->value;) {
                guint64 value = take_varint(&at, field->data + field->value);

                g_array_append_val(numbers, value);
            }
        }
    }
    return numbers;
}

void
proto_put_varint(GString *out, guint64 value)
{
    for (; value > 0x7f; value >>= 7) {
        g_string_append_c(out, (char)(value | 0x80));
    }
    g_string_append_c(out, (char)value);
}

void
proto_put_number(GString *out, int number, guint64 value)
{
    if (value) {
        proto_put_varint(out, (guint64)number << 3 | TYPE_VARINT);
        proto_put_varint(out, value);
    }
}

void
proto_put_text(GString *out, int number, const char *text)
{
    if (*text) {
        proto_put_inner(out, number, g_string_new(text));
    }
}

void
proto_put_inner(GString *out, int number, GString *inner)
{
    proto_put_varint(out, (guint64)number << 3 | TYPE_BYTES);
    proto_put_varint(out, inner->len);
    g_string_append_len(out, inner->str, (gssize)inner->len);
    g_string_free(inner, TRUE);
}

GBytes *
proto_frame(GString *message)
{
    guint32 length = GUINT32_TO_BE(message->len);

    g_string_prepend_len(message, (const char *)&length, sizeof length);
    g_string_prepend_c(message, 0);
    return g_string_free_to_bytes(message);
}

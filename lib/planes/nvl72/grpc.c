#include "planes/nvl72/grpc.h"

#include "planes/nvl72/grpc_http.h"
#include "util/recording.h"
#include "util/text.h"

/* A zero for "not compressed", and the length in four bytes. */
#define PREFIX_BYTES 5

protobuf_t *
protobuf_unpack(const ProtobufCMessageDescriptor *type, GBytes *bytes, GError **error)
{
    protobuf_t *message = protobuf_c_message_unpack(type, NULL, g_bytes_get_size(bytes),
                                                    g_bytes_get_data(bytes, NULL));

    if (!message) {
        error_set(error, ERROR_UNKNOWN, "its reply cannot be understood");
    }
    return message;
}

void
protobuf_free(protobuf_t *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

static GBytes *
frame(const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    guint32 length = GUINT32_TO_BE(size);
    guint8 *body = g_malloc0(PREFIX_BYTES + size);

    memcpy(body + 1, &length, sizeof length);
    protobuf_c_message_pack(message, body + PREFIX_BYTES);
    return g_bytes_new_take(body, PREFIX_BYTES + size);
}

static bool
check_status(const struct grpc_http_reply *reply, GError **error)
{
    g_auto(GStrv) status = text_capture("(?mi)^grpc-status: *(\\d{1,9})\\s*$", reply->fields->str);

    if (reply->status != 200) {
        return fail(error, ERROR_RETRY, "it answers with HTTP status %d, so it may not be NMX-C",
                    reply->status);
    }
    if (!status) {
        return fail(error, ERROR_RETRY, "its reply ends without a gRPC status");
    }
    if (g_str_equal(status[1], "0")) {
        return true;
    }

    g_auto(GStrv) field = text_capture("(?mi)^grpc-message: *(.{1,200})", reply->fields->str);
    g_autofree char *decoded = field ? g_uri_unescape_string(field[1], NULL) : NULL;
    g_autofree char *words = text_one_line(decoded ? decoded : "");

    return fail(error, ERROR_RETRY, "it answers with gRPC status %s%s%s", status[1],
                *words ? ": " : "", words);
}

static GBytes *
unframe(const GString *body, GError **error)
{
    guint32 length = 0;

    if (body->len >= PREFIX_BYTES && body->str[0] == 0) {
        memcpy(&length, body->str + 1, sizeof length);
        if (GUINT32_FROM_BE(length) == body->len - PREFIX_BYTES) {
            return g_bytes_new(body->str + PREFIX_BYTES, body->len - PREFIX_BYTES);
        }
    }
    error_set(error, ERROR_RETRY, "its reply is not one whole message");
    return NULL;
}

static void
record(const struct nvl_domain *domain, const char *path, GBytes *message, const GError *error)
{
    g_autofree char *text = NULL;

    if (message && recording_is_on()) {
        text = g_base64_encode(g_bytes_get_data(message, NULL), g_bytes_get_size(message));
    }
    recording_add("grpc", domain->name, path, text, error);
}

GBytes *
grpc_call(void *connection, const struct nvl_domain *domain, const char *path,
          const ProtobufCMessage *request, deadline_t deadline, GError **error)
{
    g_autoptr(GBytes) body = frame(request);
    g_autoptr(GString) fields = g_string_new(NULL);
    g_autoptr(GString) received = g_string_new(NULL);
    struct grpc_http_reply reply = {.fields = fields, .body = received};
    GError *cause = NULL;
    GBytes *message = NULL;

    if (grpc_http()->post(connection, path, body, deadline, &reply, &cause) &&
        check_status(&reply, &cause)) {
        message = unframe(received, &cause);
    }
    record(domain, path, message, cause);
    if (cause) {
        g_propagate_error(error, cause);
    }
    return message;
}

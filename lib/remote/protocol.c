#include "remote/protocol.h"

static const char *const code_names[] = {
    [ERROR_FAILED] = "failed",       [ERROR_USAGE] = "usage", [ERROR_UNKNOWN] = "unknown",
    [ERROR_NOT_FOUND] = "not_found", [ERROR_RETRY] = "retry", [ERROR_NOT_LEADER] = "not_leader",
};

static char *
encode(json_t *message)
{
    g_autoptr(json_t) owned = message;

    json_object_set_new(owned, "version", json_integer(REMOTE_VERSION));

    g_autofree char *line = json_to_line(owned);

    return g_strconcat(line, "\n", NULL);
}

static json_t *
decode(const char *line, GError **error)
{
    g_autoptr(json_t) message = json_from_text(line, NULL);

    if (json_int_at(message, "version", 0) != REMOTE_VERSION) {
        error_set(
            error, ERROR_UNKNOWN,
            "the host's onefabric programs do not match the caller's; run 'onehost sync --force'");
        return NULL;
    }
    return g_steal_pointer(&message);
}

char *
remote_encode_request(const char *action, json_t *arguments, int timeout)
{
    return encode(json_pack("{s:s, s:o, s:i}", "action", action, "arguments",
                            arguments ? arguments : json_object(), "timeout", timeout));
}

json_t *
remote_decode_request(const char *line, GError **error)
{
    return decode(line, error);
}

char *
remote_encode_reply(json_t *result, const GError *error)
{
    if (result) {
        return encode(json_pack("{s:o}", "result", result));
    }
    return encode(
        json_pack("{s:o, s:s}", "error", json_text(error->message), "code",
                  code_names[error->domain == FABRIC_ERROR ? error->code : ERROR_FAILED]));
}

static enum fabric_error
code_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(code_names); i++) {
        if (g_strcmp0(code_names[i], name) == 0) {
            return (enum fabric_error)i;
        }
    }
    return ERROR_UNKNOWN;
}

json_t *
remote_decode_reply(const char *line, GError **error)
{
    g_autoptr(json_t) reply = decode(line, error);
    json_t *result = json_at(reply, "result");
    const char *message = json_text_at(reply, "error");

    if (!reply) {
        return NULL;
    }
    if (!result) {
        error_set(error, code_named(json_text_at(reply, "code")), "%s",
                  message ? message : "the host gave no result");
        return NULL;
    }
    return json_incref(result);
}

#include "planes/ethernet/nvue.h"
#include "planes/ethernet/revision.h"
#include "util/text.h"

#define SOCKET_PATH "/run/nvue/nvue.sock"
#define POLL_MS 100

static struct stream *
send_by_curl(struct nvue *nvue, const char *method, const char *path, const char *body,
             GError **error)
{
    g_autofree char *url = g_strconcat("http://localhost/nvue_v1", path, NULL);
    g_autofree char *quoted = g_shell_quote(url);
    g_autofree char *command = g_strdup_printf(
        "curl -sSig --http1.0 --noproxy '*' --unix-socket " SOCKET_PATH " -X %s %s %s", method,
        *body ? "-H 'Content-Type: application/json' --data-binary @-" : "", quoted);
    g_autoptr(stream_t) stream = ssh_start(nvue->connection, command, nvue->deadline, error);

    return stream && stream_finish(stream, body, nvue->deadline, error) ? g_steal_pointer(&stream)
                                                                        : NULL;
}

/* HTTP/1.0, so that the reply is never chunked and ends with the stream. */
static struct stream *
send_request(struct nvue *nvue, const char *method, const char *path, const char *body,
             GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(stream_t) stream =
        nvue->no_forwarding
            ? NULL
            : ssh_open_socket(nvue->connection, SOCKET_PATH, nvue->deadline, &cause);

    if (cause && !error_is(cause, ERROR_FAILED)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (!stream) {
        nvue->no_forwarding = true;
        return send_by_curl(nvue, method, path, body, error);
    }

    g_autofree char *request = g_strdup_printf(
        "%s /nvue_v1%s HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
        method, path, strlen(body), body);

    return stream_write(stream, request, nvue->deadline, error) &&
                   stream_wait(stream, nvue->deadline, error)
               ? g_steal_pointer(&stream)
               : NULL;
}

static json_t *
read_reply(const struct stream *stream, GError **error)
{
    const char *start = strstr(stream->out->str, "HTTP/1.");
    const char *body = start ? strstr(start, "\r\n\r\n") : NULL;

    if (!body && stream->status > 0) {
        error_set(error, ERROR_UNKNOWN,
                  "nvued does not answer on " SOCKET_PATH
                  " (%.200s); start it, or set leaf_api = cli",
                  stream->err->str);
        return NULL;
    }
    if (!body || stream->status < 0) {
        error_set(error, ERROR_RETRY, "the connection was cut");
        return NULL;
    }

    const char *space = strchr(start, ' ');
    guint64 status = space ? g_ascii_strtoull(space, NULL, 10) : 0;

    if (status / 100 == 2) {
        return body[4] ? json_from_text(body, error) : json_object();
    }

    g_autoptr(json_t) problem = json_from_text(body, NULL);
    const char *detail = json_text_at(problem, "detail");

    error_set(error,
              status == 404   ? ERROR_NOT_FOUND
              : status == 400 ? ERROR_FAILED
                              : ERROR_UNKNOWN,
              "NVUE answered %d: %.300s%s", (int)status, detail ? detail : body + 4,
              status == 403 ? "; give our account the role nvue-admin" : "");
    return NULL;
}

static json_t *G_GNUC_PRINTF(5, 6) request(struct nvue *nvue, GError **error, const char *method,
                                           const json_t *body, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *text = body ? json_to_line(body) : g_strdup("");
    g_autoptr(stream_t) stream = send_request(nvue, method, path, text, error);

    return stream ? read_reply(stream, error) : NULL;
}

/* Takes 'change'. */
static bool
update_revision(struct nvue *nvue, const char *id, json_t *change, GError **error)
{
    g_autoptr(json_t) body = change;
    g_autofree char *escaped = g_uri_escape_string(id, NULL, FALSE);
    g_autoptr(json_t) reply = request(nvue, error, "PATCH", body, "/revision/%s", escaped);

    return reply != NULL;
}

static bool
answer(struct nvue *nvue, const char *id, const char *question, bool yes, GError **error)
{
    return update_revision(nvue, id, json_pack("{s:s+}", "state", question, yes ? "_yes" : "_no"),
                           error);
}

static bool
rest_find_busy(struct nvue *nvue, char **busy, GError **error)
{
    g_autoptr(json_t) revisions = request(nvue, error, "GET", NULL, "/revision");
    const char *id = NULL;
    json_t *revision = NULL;

    json_object_foreach (revisions, id, revision) {
        const char *state = json_text_at(revision, "state");
        const char *message = json_text_at(revision, "message");
        enum revision_phase phase = revision_phase(state);

        if (phase == REVISION_WORKING || phase == REVISION_ASKING) {
            /* We hold the lock, so whoever of us made this one is dead. */
            if (phase == REVISION_ASKING && message &&
                g_str_has_prefix(message, NVUE_MESSAGE_PREFIX)) {
                answer(nvue, id, state, false, NULL);
            }
            *busy = g_strdup(id);
            break;
        }
    }
    return revisions != NULL;
}

static json_t *
rest_read_applied(struct nvue *nvue, GError **error)
{
    return request(nvue, error, "GET", NULL, "/?rev=applied&filled=false");
}

static json_t *
rest_read_port(struct nvue *nvue, const char *port, GError **error)
{
    return request(nvue, error, "GET", NULL, "/interface/%s", port);
}

static bool
edit(struct nvue *nvue, const json_t *patch, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(nvue->revision, NULL, FALSE);
    g_autoptr(json_t) reply = json_object_size(patch)
                                  ? request(nvue, error, "PATCH", patch, "/?rev=%s", escaped)
                                  : json_object();

    return reply != NULL;
}

static bool
rest_stage(struct nvue *nvue, const struct patch *patch, GError **error)
{
    g_autoptr(json_t) created = request(nvue, error, "POST", NULL, "/revision?base_rev=applied");

    if (!created) {
        return false;
    }
    if (json_object_size(created) != 1) {
        return fail(error, ERROR_UNKNOWN, "NVUE did not name the new revision");
    }
    nvue->revision = g_strdup(json_object_iter_key(json_object_iter(created)));
    return edit(nvue, patch->nulls, error) && edit(nvue, patch->values, error);
}

static bool
queue(struct nvue *nvue, const char *id, const char *message, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (update_revision(nvue, id, json_pack("{s:s, s:s}", "state", "apply", "message", message),
                        &cause)) {
        return true;
    }
    if (!error_is(cause, ERROR_FAILED)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    /* NVIDIA does not document a message here. */
    return update_revision(nvue, id, json_pack("{s:s}", "state", "apply"), error);
}

static bool
follow(struct nvue *nvue, const char *id, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(id, NULL, FALSE);

    do {
        g_autoptr(json_t) reply = request(nvue, error, "GET", NULL, "/revision/%s", escaped);
        const json_t *revision = revision_unwrap(reply, id);
        const char *state = json_text_at(revision, "state");
        enum revision_phase phase = revision_phase(state);
        g_autofree char *complaint = revision_complaint(revision);

        if (!reply) {
            return false;
        }
        if (phase == REVISION_ASKING) {
            bool warning = g_str_equal(state, "ays");
            bool yes = warning && nvue->accept_warnings;

            if (!answer(nvue, id, state, yes, error)) {
                return false;
            }
            if (!yes) {
                return fail(error, ERROR_FAILED, "revision %s %s: %s; %s", id,
                            warning ? "has a warning" : "failed while it was applied", complaint,
                            warning ? "resolve it on the leaf, or set leaf_warnings = accept"
                                    : "look at the leaf's syslog");
            }
        } else if (phase == REVISION_FAILED ||
                   (phase != REVISION_WORKING && revision_has_error(revision))) {
            return fail(error, ERROR_FAILED,
                        "revision %s ended as %s: %s; look at the leaf's syslog", id, state,
                        complaint);
        } else if (phase == REVISION_APPLIED) {
            return !g_str_equal(state, "applied") ||
                   update_revision(nvue, "applied", json_pack("{s:s}", "state", "save"), error);
        }
    } while (deadline_pause(nvue->deadline, POLL_MS));
    return fail(error, ERROR_UNKNOWN, "no answer in time");
}

static bool
rest_apply(struct nvue *nvue, const char *message, GError **error)
{
    /* From here on it is history, and not to be discarded. */
    g_autofree char *id = g_steal_pointer(&nvue->revision);

    return queue(nvue, id, message, error) && follow(nvue, id, error);
}

static void
rest_discard(struct nvue *nvue)
{
    g_autofree char *id = g_steal_pointer(&nvue->revision);
    g_autofree char *escaped = id ? g_uri_escape_string(id, NULL, FALSE) : NULL;

    if (escaped) {
        json_decref(request(nvue, NULL, "DELETE", NULL, "/revision/%s", escaped));
    }
}

const struct nvue_api nvue_rest = {
    rest_find_busy, rest_read_applied, rest_read_port, rest_stage, rest_apply, rest_discard,
};

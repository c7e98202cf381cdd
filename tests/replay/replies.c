#include "replay/replies.h"

#include "one/transport.h"
#include "planes/infiniband/ufm_https.h"
#include "planes/nvl72/grpc_http.h"
#include "remote/remote.h"
#include "util/ssh.h"
#include "util/text.h"

static GMutex mutex;
static const json_t *recorded;
static json_t *lacking;
static GHashTable *used;

void
replies_serve(const json_t *replies, json_t *unanswered)
{
    recorded = replies;
    lacking = unanswered;
    g_hash_table_remove_all(used);
}

/* A request that came several times gets its replies in their order, and then the last again. */
static const json_t *
find(const char *via, const char *device, const char *request)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
    const json_t *last = NULL;

    for (size_t i = 0; i < json_array_size(recorded); i++) {
        const json_t *entry = json_array_get(recorded, i);

        if (g_strcmp0(json_text_at(entry, "via"), via) == 0 &&
            g_strcmp0(json_text_at(entry, "device"), device) == 0 &&
            g_strcmp0(json_text_at(entry, "request"), request) == 0) {
            last = entry;
            if (g_hash_table_add(used, (void *)entry)) {
                break;
            }
        }
    }
    return last;
}

/* NULL for a request that had failed. */
static const json_t *
answer(const char *via, const char *device, const char *request, GError **error)
{
    const json_t *entry = find(via, device, request);

    if (!entry) {
        g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
        g_autofree char *line = g_strjoin(" ", via, device, request, NULL);

        json_array_append_new(lacking, json_text(line));
        error_set(error, ERROR_UNKNOWN, "the bundle has no reply to this");
        return NULL;
    }
    if (!json_text_at(entry, "reply")) {
        error_set(error, json_int_at(entry, "code", ERROR_UNKNOWN), "%s",
                  json_text_at(entry, "error"));
        return NULL;
    }
    return entry;
}

static void *
open_link(int connect_timeout G_GNUC_UNUSED)
{
    return g_new0(char, 1);
}

static char *
call_oned(void *link G_GNUC_UNUSED, const struct one_request *request, GError **error)
{
    g_autofree char *words = one_request_describe(request);

    return g_strdup(json_text_at(answer("oned", "oned", words, error), "reply"));
}

static void *
open_host(const char *name, const struct settings *settings G_GNUC_UNUSED,
          deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    if (find("login", name, "")) {
        answer("login", name, "", error);
        return NULL;
    }
    return g_strdup(name);
}

static json_t *
call_host(void *name, const char *action, json_t *arguments, deadline_t deadline G_GNUC_UNUSED,
          GError **error)
{
    g_autofree char *given = json_to_line(arguments);
    g_autofree char *request = g_strjoin(" ", action, given, NULL);
    const json_t *entry = answer("host", name, request, error);

    return entry ? json_from_text(json_text_at(entry, "reply"), error) : NULL;
}

static void
keep_renewing(void *name G_GNUC_UNUSED)
{
}

static bool
is_alive(void *name G_GNUC_UNUSED)
{
    return true;
}

struct replayed_stream {
    struct stream stream;
    const char *via;
    char *device;
    char *request;
    bool is_answered;
};

static void
stream_pump(struct stream *stream, int ms)
{
    struct replayed_stream *self = (struct replayed_stream *)stream;

    if (self->is_answered) {
        clock_sleep((gint64)ms * 1000);
        return;
    }

    const json_t *entry = answer(self->via, self->device, self->request, NULL);

    self->is_answered = true;
    stream->ended = !entry || json_is_true(json_at(entry, "ended"));
    if (entry) {
        g_string_append(stream->out, json_text_at(entry, "reply"));
        g_string_append(stream->err, json_text_at(entry, "error_output"));
        stream->status = json_int_at(entry, "status", -1);
    }
}

static bool
stream_take(struct stream *stream, const char *text, deadline_t deadline G_GNUC_UNUSED)
{
    struct replayed_stream *self = (struct replayed_stream *)stream;

    if (!self->request) {
        self->request = g_strndup(text, strcspn(text, "\r\n"));
    }
    return true;
}

static void
stream_close_input(struct stream *stream G_GNUC_UNUSED)
{
}

static void
stream_destroy(struct stream *stream)
{
    g_free(((struct replayed_stream *)stream)->device);
    g_free(((struct replayed_stream *)stream)->request);
}

static struct stream *
stream_new(const struct ssh_connection *connection, const char *via, const char *request)
{
    static const struct stream_class class = {stream_pump, stream_take, stream_close_input,
                                              stream_destroy};
    struct replayed_stream *self = g_new0(struct replayed_stream, 1);

    stream_init(&self->stream, &class);
    self->via = via;
    self->device = g_strdup(connection->host);
    self->request = g_strdup(request);
    return &self->stream;
}

static struct stream *
start_command(struct ssh_connection *connection, const char *command,
              deadline_t deadline G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return stream_new(connection, "ssh", command);
}

/* Where sshd would not open the socket, the requests were recorded as commands. */
static struct stream *
open_socket(struct ssh_connection *connection, const char *path G_GNUC_UNUSED,
            deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    for (size_t i = 0; i < json_array_size(recorded); i++) {
        const json_t *entry = json_array_get(recorded, i);

        if (g_strcmp0(json_text_at(entry, "via"), "socket") == 0 &&
            g_strcmp0(json_text_at(entry, "device"), connection->host) == 0) {
            return stream_new(connection, "socket", NULL);
        }
    }
    error_set(error, ERROR_FAILED, "no socket was recorded");
    return NULL;
}

static void
close_connection(struct ssh_connection *connection)
{
    g_free(connection);
}

static bool
is_usable(struct ssh_connection *connection G_GNUC_UNUSED, deadline_t deadline G_GNUC_UNUSED)
{
    return true;
}

static struct ssh_connection *log_in(const struct ssh_target *, deadline_t, GError **);

static const struct ssh_class ssh_class = {.open = log_in,
                                           .close = close_connection,
                                           .start = start_command,
                                           .open_socket = open_socket,
                                           .is_usable = is_usable};

static struct ssh_connection *
log_in(const struct ssh_target *target, deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    if (find("login", target->host, "")) {
        answer("login", target->host, "", error);
        return NULL;
    }
    return g_memdup2(&(struct ssh_connection){.class = &ssh_class}, sizeof(struct ssh_connection));
}

static void *
open_ufm(void)
{
    return open_link(0);
}

static int
ask_ufm(void *connection G_GNUC_UNUSED, const struct ufm_https_request *request,
        deadline_t deadline G_GNUC_UNUSED, GString *reply, GError **error)
{
    g_auto(GStrv) path = text_capture("/ufmRest(?:V3)?(/.*)$", request->url);
    g_autofree char *line = g_strjoin(" ", request->method, path[1], NULL);
    const char *text = json_text_at(answer("ufm", request->fabric->name, line, error), "reply");
    g_auto(GStrv) parts = text ? text_capture("(?s)^HTTP (\\d+)\\r\\n\\r\\n(.*)$", text) : NULL;
    int status = 0;

    if (parts) {
        text_to_int(parts[1], 0, 999, &status);
        g_string_append(reply, parts[2] ? parts[2] : "");
    }
    return status;
}

static void *
open_domain(const struct nvl_domain *domain, const char *endpoint G_GNUC_UNUSED)
{
    return g_strdup(domain->name);
}

static bool
ask_domain(void *name, const char *path, GBytes *body G_GNUC_UNUSED,
           deadline_t deadline G_GNUC_UNUSED, struct grpc_http_reply *reply, GError **error)
{
    const char *text = json_text_at(answer("grpc", name, path, error), "reply");

    if (!text) {
        return false;
    }

    gsize size = 0;
    g_autofree char *message = (char *)g_base64_decode(text, &size);
    guint32 length = GUINT32_TO_BE(size);

    reply->status = 200;
    g_string_append(reply->fields, "grpc-status: 0\r\n");
    g_string_append_c(reply->body, 0);
    g_string_append_len(reply->body, (const char *)&length, sizeof length);
    g_string_append_len(reply->body, message, (gssize)size);
    return true;
}

void
replies_install(void)
{
    static const struct one_transport_class oned = {open_link, g_free, call_oned};
    static const struct remote_class hosts = {.open = open_host,
                                              .call = call_host,
                                              .keep_renewing = keep_renewing,
                                              .is_alive = is_alive,
                                              .close = g_free};
    static const struct ufm_https_class ufm = {open_ufm, g_free, ask_ufm};
    static const struct grpc_http_class domains = {open_domain, g_free, ask_domain};

    if (!used) {
        used = g_hash_table_new(NULL, NULL);
    }
    one_use_transport(&oned);
    remote_use(&hosts);
    ssh_use(&ssh_class);
    ufm_https_use(&ufm);
    grpc_http_use(&domains);
}

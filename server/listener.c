#include "listener.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/stat.h>

#include "connections.h"
#include "dispatch.h"
#include "util/file.h"
#include "util/text.h"

/* The library also counts those that have been ended, until their threads have too. */
#define MAX_CONNECTIONS (2 * CONNECTIONS_MAX_AWAITED + CONNECTIONS_MAX_ANSWERED)

#define HEADER_SECONDS 30 /* With the TLS handshake, or the idle time after the last reply. */
#define BODY_SECONDS 30
#define REPLY_SECONDS 30
#define REPLY_BYTES_PER_SECOND (32 << 10) /* A long reply gets this much more time. */
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

struct listener {
    struct server *server;
    struct MHD_Daemon *daemon;
    struct connections *connections;
    char *certificate; /* NULL without TLS. */
    char *key;
};

/* What has arrived of a request. */
struct incoming_request {
    char *uri;
    json_t *headers; /* NULL until they are in. */
    GString *body;
};

typedef struct addrinfo addrinfo_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo_t, freeaddrinfo)

static void
on_connection(void *pointer, struct MHD_Connection *connection, void **client,
              enum MHD_ConnectionNotificationCode code)
{
    const struct listener *listener = pointer;
    char peer[NI_MAXHOST] = "";

    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        connections_remove(listener->connections, *client);
        return;
    }
    getnameinfo(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        sizeof(struct sockaddr_in6), peer, sizeof peer, NULL, 0, NI_NUMERICHOST);
    *client = connection_new(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, peer);
    connections_await(listener->connections, *client, HEADER_SECONDS);
}

static struct connection *
client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* The library's own decoding would turn %2F into a separator and cut the path at %00. */
static void *
on_uri(void *unused G_GNUC_UNUSED, const char *uri, struct MHD_Connection *connection G_GNUC_UNUSED)
{
    struct incoming_request *incoming = g_new0(struct incoming_request, 1);

    incoming->uri = g_strdup(uri);
    incoming->body = g_string_new(NULL);
    return incoming;
}

static void
on_end(void *pointer, struct MHD_Connection *connection, void **state,
       enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    const struct listener *listener = pointer;
    g_autofree struct incoming_request *incoming = g_steal_pointer(state);

    connections_await(listener->connections, client_of(connection), HEADER_SECONDS);
    if (incoming) {
        g_free(incoming->uri);
        json_decref(incoming->headers);
        g_string_free(incoming->body, TRUE);
    }
}

/* A header that is not UTF-8 is kept as it is, so that it cannot pass for an absent one. */
static enum MHD_Result
on_header(void *headers, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name, const char *value)
{
    g_autofree char *key = g_ascii_strdown(name, -1);

    if (value && !json_object_get(headers, key)) {
        json_object_set_new_nocheck(headers, key, json_string_nocheck(value));
    }
    return MHD_YES;
}

static enum MHD_Result
send_reply(const struct listener *listener, struct MHD_Connection *connection,
           struct api_reply *reply)
{
    size_t length = strlen(reply->body);
    struct MHD_Response *response = MHD_create_response_from_buffer(
        length, g_steal_pointer(&reply->body), MHD_RESPMEM_MUST_FREE);
    const char *name = NULL;
    json_t *value = NULL;

    connections_await(listener->connections, client_of(connection),
                      REPLY_SECONDS + (int)(length / REPLY_BYTES_PER_SECOND));
    json_object_foreach (reply->headers, name, value) {
        MHD_add_response_header(response, name, json_string_value(value));
    }

    enum MHD_Result result = MHD_queue_response(connection, reply->status, response);

    MHD_destroy_response(response);
    return result;
}

/* Called for the headers, for each piece of the body, and once more at the end. */
static enum MHD_Result
on_request(void *pointer, struct MHD_Connection *connection, const char *url G_GNUC_UNUSED,
           const char *method, const char *version G_GNUC_UNUSED, const char *data, size_t *size,
           void **state)
{
    const struct listener *listener = pointer;
    struct incoming_request *incoming = *state;
    struct connection *client = client_of(connection);
    struct api_request request = {.method = method,
                                  .uri = incoming->uri,
                                  .headers = incoming->headers,
                                  .body = incoming->body,
                                  .peer = connection_peer(client),
                                  .over_tls = listener->key != NULL};
    g_autoptr(api_reply_t) reply = NULL;

    if (!incoming->headers) {
        incoming->headers = json_object();
        MHD_get_connection_values(connection, MHD_HEADER_KIND, on_header, incoming->headers);
        request.headers = incoming->headers;
        reply = dispatch_check_headers(&request);
        if (reply) {
            return send_reply(listener, connection, reply);
        }
        connections_await(listener->connections, client, BODY_SECONDS);
        return MHD_YES;
    }
    if (*size) {
        g_string_append_len(incoming->body, data, (gssize)*size);
        *size = 0;
        return MHD_YES;
    }
    if (connections_begin_answer(listener->connections, client)) {
        reply = dispatch(listener->server, &request);
    } else {
        reply = dispatch_while_busy(listener->server, &request);
    }
    return send_reply(listener, connection, reply);
}

static bool
read_tls(struct listener *listener, const struct settings *settings, GError **error)
{
    struct stat info;

    if (!*settings->tls_certificate && !*settings->tls_key) {
        if (text_matches(LOOPBACK_PATTERN, settings->listen_address)) {
            return true;
        }
        return fail(
            error, ERROR_USAGE,
            "listen_address %s is not loopback, so it needs TLS; set tls_certificate and tls_key",
            settings->listen_address);
    }
    if (!*settings->tls_certificate || !*settings->tls_key) {
        return fail(error, ERROR_USAGE, "set both tls_certificate and tls_key");
    }
    if (stat(settings->tls_key, &info) == 0 && info.st_mode & S_IRWXO) {
        return fail(error, ERROR_USAGE, "others can read %s; give it mode 0600", settings->tls_key);
    }
    listener->certificate = file_read_argument(settings->tls_certificate, FILE_MAX_BYTES, error);
    if (!listener->certificate) {
        return false;
    }
    listener->key = file_read_argument(settings->tls_key, FILE_MAX_BYTES, error);
    return listener->key != NULL;
}

static bool
open_socket(struct listener *listener, const struct settings *settings, GError **error)
{
    g_autofree char *port = g_strdup_printf("%d", settings->listen_port);
    g_autoptr(addrinfo_t) address = NULL;

    if (getaddrinfo(settings->listen_address, port, &(struct addrinfo){.ai_flags = AI_NUMERICHOST},
                    &address) != 0) {
        return fail(error, ERROR_USAGE, "listen_address is '%s'; write an IP address",
                    settings->listen_address);
    }

    struct MHD_OptionItem tls[] = {
        {listener->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, listener->key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, listener->certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END, 0, NULL}};
    /* Not select(), since the daemon has descriptors beyond FD_SETSIZE. */
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;

    if (listener->key) {
        flags |= MHD_USE_TLS;
    }
    if (address->ai_family == AF_INET6) {
        flags |= MHD_USE_DUAL_STACK;
    }
    errno = 0;
    listener->daemon = MHD_start_daemon(
        flags, settings->listen_port, NULL, NULL, on_request, listener, MHD_OPTION_SOCK_ADDR,
        address->ai_addr, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, listener, MHD_OPTION_URI_LOG_CALLBACK, on_uri,
        NULL, MHD_OPTION_NOTIFY_COMPLETED, on_end, listener, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    if (!listener->daemon) {
        return fail(error, ERROR_FAILED,
                    "cannot listen on %s port %s (%s); check the address and the port%s",
                    settings->listen_address, port, errno ? g_strerror(errno) : "refused",
                    listener->key ? ", and that the certificate and its key are a pair in PEM"
                                  : "");
    }
    fprintf(stderr,
            address->ai_family == AF_INET6 ? "onefabricd: listening on %s://[%s]:%s/\n"
                                           : "onefabricd: listening on %s://%s:%s/\n",
            listener->key ? "https" : "http", settings->listen_address, port);
    return true;
}

struct listener *
listener_start(struct server *server, GError **error)
{
    struct listener *listener = g_new0(struct listener, 1);

    listener->server = server;
    listener->connections = connections_new();
    if (!read_tls(listener, server->settings, error) ||
        !open_socket(listener, server->settings, error)) {
        g_clear_pointer(&listener, listener_stop);
    }
    return listener;
}

void
listener_stop(struct listener *listener)
{
    g_clear_pointer(&listener->daemon, MHD_stop_daemon);
    connections_free(listener->connections);
    g_free(listener->certificate);
    g_free(listener->key);
    g_free(listener);
}

#include "listener.h"

#include <microhttpd.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/stat.h>

#include "router.h"
#include "util/file.h"
#include "util/text.h"

#define MAX_BODY_BYTES (1 << 20)
#define MAX_CONNECTIONS 256
#define MAX_CONNECTIONS_PER_ADDRESS 128
#define IDLE_SECONDS 30
#define BODY_SECONDS 30
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"
#define LOOPBACK_PATTERN "(?i)localhost|127(\\.\\d{1,3}){3}|\\[?::1\\]?"

struct listener {
    struct server *server;
    struct MHD_Daemon *daemon;
    char *certificate; /* NULL without TLS. */
    char *key;
};

struct exchange {
    struct call call;
    deadline_t deadline; /* For the body; 0 until the headers are in. */
};

typedef struct addrinfo addrinfo_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo_t, freeaddrinfo)

static const char *const fixed_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
};

/* The library's own decoding would turn %2F into a separator and cut the path at %00. */
static void *
on_uri(void *pointer, const char *uri, struct MHD_Connection *connection G_GNUC_UNUSED)
{
    struct exchange *exchange = g_new0(struct exchange, 1);
    const char *query = strchr(uri, '?');

    exchange->call = (struct call){.server = ((struct listener *)pointer)->server,
                                   .path = g_strndup(uri, strcspn(uri, "?")),
                                   .query = query ? g_strdup(query + 1) : NULL,
                                   .body = g_string_new(NULL),
                                   .values = json_object(),
                                   .who.uid = -1};
    return exchange;
}

static void
on_end(void *unused G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
       enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    g_autofree struct exchange *exchange = g_steal_pointer(state);

    if (exchange) {
        g_free(exchange->call.path);
        g_free(exchange->call.query);
        g_free(exchange->call.location);
        json_decref(exchange->call.outcome);
        g_free(exchange->call.who.name);
        json_decref(exchange->call.who.groups);
        json_decref(exchange->call.values);
        g_string_free(exchange->call.body, TRUE);
    }
}

static const char *
header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static unsigned
status_of(const GError *error)
{
    return error_is(error, ERROR_USAGE)       ? 400
           : error_is(error, ERROR_NOT_FOUND) ? 404
           : error_is(error, ERROR_FAILED)    ? 409
                                              : 503;
}

/* CSV has no place for these. */
static void
add_outcome(struct MHD_Response *response, const json_t *outcome)
{
    g_autofree char *status = g_strdup_printf("%d", json_int_at(outcome, "exit", STATUS_UNKNOWN));
    const char *warning = json_text_at(outcome, "error");

    MHD_add_response_header(response, "Onefabric-Exit-Status", status);
    if (warning) {
        g_autofree char *line = text_one_line(warning);
        g_autofree char *escaped = g_uri_escape_string(line, " !\"#$&'()*+,/:;<=>?@[]", FALSE);

        MHD_add_response_header(response, "Onefabric-Warning", escaped);
    }
}

static enum MHD_Result
send_reply(struct MHD_Connection *connection, const struct call *call, json_t *value,
           const GError *error)
{
    g_autoptr(json_t) failure =
        error ? json_pack("{s:o}", "error", json_text(error->message)) : NULL;
    bool verbatim = !error && call->content_type;
    char *text =
        verbatim ? g_strdup(json_string_value(value)) : json_to_line(error ? failure : value);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);
    unsigned status = call->status ? call->status : error ? status_of(error) : 200;

    for (size_t i = 0; i < G_N_ELEMENTS(fixed_headers); i++) {
        MHD_add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    }
    MHD_add_response_header(response, "Content-Type",
                            verbatim ? call->content_type : "application/json");
    if (call->location) {
        MHD_add_response_header(response, "Location", call->location);
    }
    if (call->outcome) {
        add_outcome(response, call->outcome);
    }
    /* Not Basic: a browser would remember that, and send it on another site's behalf. */
    if (status == 401) {
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    }
    if (status == 429) {
        MHD_add_response_header(response, "Retry-After", "60");
    }

    enum MHD_Result result = MHD_queue_response(connection, status, response);

    MHD_destroy_response(response);
    return result;
}

/* A link from elsewhere may open the console's page, which holds nothing. */
static bool
is_cross_site(const struct listener *listener, struct MHD_Connection *connection,
              const struct call *call)
{
    const char *site = header(connection, "Sec-Fetch-Site");
    const char *origin = header(connection, "Origin");
    g_autofree char *own =
        g_strconcat(listener->key ? "https://" : "http://", header(connection, "Host"), NULL);

    return !g_str_equal(call->path, "/") && (site ? !text_matches("same-origin|none", site)
                                                  : origin && g_ascii_strcasecmp(origin, own) != 0);
}

static void
check_headers(const struct listener *listener, struct MHD_Connection *connection, struct call *call,
              GError **error)
{
    const char *length = header(connection, "Content-Length");
    int bytes = 0;

    /* Another site's name can be made to resolve to loopback. */
    if (!listener->key &&
        !text_matches("(" LOOPBACK_PATTERN ")(:\\d+)?", header(connection, "Host"))) {
        refuse(
            call, 421, error,
            "without TLS the host must be localhost; have your proxy send that, or set tls_certificate");
    } else if (is_cross_site(listener, connection, call)) {
        refuse(call, 403, error, "requests from other sites' pages are refused");
    } else if (header(connection, "Transfer-Encoding")) {
        refuse(call, 411, error, "send the body with a Content-Length");
    } else if (length && !text_to_int(length, 0, MAX_BODY_BYTES, &bytes)) {
        refuse(call, 413, error, "the body is larger than the limit of 1 MiB");
    } else if (bytes && !text_matches("(?i)application/json\\s*(;.*)?",
                                      header(connection, "Content-Type"))) {
        refuse(call, 415, error, "send the body with 'Content-Type: application/json'");
    }
}

static enum MHD_Result
on_request(void *listener, struct MHD_Connection *connection, const char *url G_GNUC_UNUSED,
           const char *method, const char *version G_GNUC_UNUSED, const char *data, size_t *size,
           void **state)
{
    struct exchange *exchange = *state;
    struct call *call = &exchange->call;
    g_autoptr(GError) error = NULL;
    char peer[NI_MAXHOST] = "";

    if (!exchange->deadline) {
        exchange->deadline = deadline_in(BODY_SECONDS);
        check_headers(listener, connection, call, &error);
        return error ? send_reply(connection, call, NULL, error) : MHD_YES;
    }
    if (*size) {
        g_string_append_len(call->body, data, (gssize)*size);
        *size = 0;
        return deadline_passed(exchange->deadline) ? MHD_NO : MHD_YES;
    }
    getnameinfo(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        sizeof(struct sockaddr_in6), peer, sizeof peer, NULL, 0, NI_NUMERICHOST);
    call->peer = peer;
    call->method = g_str_equal(method, "HEAD") ? "GET" : method;
    call->authorization = header(connection, "Authorization");
    call->idempotency_key = header(connection, "Idempotency-Key");
    call->wants_async = text_matches("(?i).*\\brespond-async\\b.*", header(connection, "Prefer"));

    g_autoptr(json_t) value = router_answer(call, &error);

    if (!value && !error) {
        refuse(call, 500, &error,
               "onefabricd has made no reply to this request; please report that");
    }
    /* The time that an answer took is not the client's idleness. */
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_SECONDS);
    return send_reply(connection, call, value, error);
}

static bool
read_tls(struct listener *listener, const struct settings *settings, GError **error)
{
    struct stat info;

    if (!*settings->tls_certificate && !*settings->tls_key) {
        return text_matches(LOOPBACK_PATTERN, settings->listen_address) ||
               fail(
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
    listener->key =
        listener->certificate ? file_read_argument(settings->tls_key, FILE_MAX_BYTES, error) : NULL;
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

    errno = 0;
    listener->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION |
            (listener->key ? MHD_USE_TLS : 0) |
            (address->ai_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0),
        settings->listen_port, NULL, NULL, on_request, listener, MHD_OPTION_SOCK_ADDR,
        address->ai_addr, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CONNECTIONS_PER_ADDRESS,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_URI_LOG_CALLBACK, on_uri, listener,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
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
    struct listener *listener = g_memdup2(&(struct listener){.server = server}, sizeof *listener);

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
    g_free(listener->certificate);
    g_free(listener->key);
    g_free(listener);
}

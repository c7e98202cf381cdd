#include "planes/nvl72/grpc_http.h"

#include <errno.h>
#include <sys/socket.h>

#include "util/http.h"
#include "util/text.h"

#define CONNECT_SECONDS 10L

struct curl_connection {
    const struct nvl_domain *domain;
    CURL *curl;
    struct curl_slist *headers;
    struct curl_slist *route;
    char *origin;
    bool was_used;
    char failure[CURL_ERROR_SIZE];
};

/* libcurl would silently connect anew, and send the request again. */
static curl_socket_t
open_socket(void *pointer, curlsocktype purpose G_GNUC_UNUSED, struct curl_sockaddr *address)
{
    const struct curl_connection *self = pointer;

    if (self->was_used) {
        return CURL_SOCKET_BAD;
    }
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static size_t
on_field(const char *data, size_t size, size_t count, void *pointer)
{
    GString *fields = pointer;

    if (fields->len + size * count > GRPC_MAX_REPLY_BYTES) {
        return 0;
    }
    g_string_append_len(fields, data, (gssize)(size * count));
    return size * count;
}

static void
set_security(CURL *curl, const struct nvl_domain *domain)
{
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (*domain->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, domain->ca_file);
        /* Else Debian's libcurl goes on trusting the public authorities. */
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (domain->security == NVL_MTLS) {
        curl_easy_setopt(curl, CURLOPT_SSLCERT, domain->certificate_file);
        curl_easy_setopt(curl, CURLOPT_SSLKEY, domain->key_file);
        /* Else OpenSSL asks the terminal for the password of a key that has one. */
        curl_easy_setopt(curl, CURLOPT_KEYPASSWD, "");
    }
}

static void *
libcurl_open(const struct nvl_domain *domain, const char *endpoint)
{
    struct curl_connection *self = g_new0(struct curl_connection, 1);
    g_autofree char *route = g_strconcat("::", endpoint, NULL);
    g_autofree char *authority =
        *domain->server_name ? g_strconcat(domain->server_name, strrchr(endpoint, ':'), NULL)
                             : g_strdup(endpoint);
    bool is_plain = domain->security == NVL_PLAIN;
    CURL *curl = curl_easy_init();

    self->domain = domain;
    self->curl = curl;
    self->headers = curl_slist_append(NULL, "content-type: application/grpc");
    self->headers = curl_slist_append(self->headers, "te: trailers");
    self->route = curl_slist_append(NULL, route);
    self->origin = g_strconcat(is_plain ? "http://" : "https://", authority, NULL);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, self->headers);
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, self->route);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, self);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_field);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, self->failure);
    if (is_plain) {
        curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
    } else {
        curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2TLS);
        set_security(curl, domain);
    }
    return self;
}

static void
libcurl_close(void *pointer)
{
    struct curl_connection *self = pointer;

    curl_easy_cleanup(self->curl);
    curl_slist_free_all(self->headers);
    curl_slist_free_all(self->route);
    g_free(self->origin);
    g_free(self);
}

static bool
explain_no_connection(const struct curl_connection *self, GError **error)
{
    long number = 0;

    if (self->was_used) {
        return fail(error, ERROR_RETRY, "the connection was lost");
    }
    curl_easy_getinfo(self->curl, CURLINFO_OS_ERRNO, &number);
    return fail(error, ERROR_RETRY, "cannot connect: %s",
                number ? g_strerror((int)number) : "no route to it");
}

static bool
explain_timeout(const struct curl_connection *self, GError **error)
{
    long sent = 0;

    curl_easy_getinfo(self->curl, CURLINFO_REQUEST_SIZE, &sent);
    if (!self->was_used && !sent) {
        return fail(error, ERROR_RETRY, "cannot connect: %s", g_strerror(ETIMEDOUT));
    }
    return fail(error, ERROR_RETRY, "no answer in time");
}

static bool
explain(const struct curl_connection *self, CURLcode result, GError **error)
{
    g_autofree char *words =
        text_one_line(*self->failure ? self->failure : curl_easy_strerror(result));

    switch (result) {
    case CURLE_PEER_FAILED_VERIFICATION:
        return fail(error, ERROR_FAILED,
                    "its certificate is not trusted, so check ca_file and server_name: %s", words);
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
        return fail(error, ERROR_FAILED, "our certificates cannot be used: %s", words);
    case CURLE_WRITE_ERROR:
        return fail(error, ERROR_RETRY, "the reply is larger than the limit of 1 MiB");
    case CURLE_OPERATION_TIMEDOUT:
        return explain_timeout(self, error);
    case CURLE_COULDNT_RESOLVE_HOST:
        return fail(error, ERROR_RETRY, "no such host");
    case CURLE_COULDNT_CONNECT:
        return explain_no_connection(self, error);
    case CURLE_SSL_CONNECT_ERROR:
        return fail(
            error, ERROR_RETRY,
            "the TLS handshake failed, so check that the controller runs there, and that security is as on the switch: %s",
            words);
    default:
        break;
    }
    if (self->was_used) {
        return fail(error, ERROR_RETRY, "the connection was lost: %s", words);
    }
    if (self->domain->security == NVL_PLAIN) {
        return fail(
            error, ERROR_RETRY,
            "it hung up, so check that the controller runs there, and that security is as on the switch: %s",
            words);
    }
    /* A controller that rejects our certificate just hangs up. */
    return fail(error, ERROR_RETRY,
                "it hung up, so check that security is as on the switch, and that the switch "
                "trusts our certificate: %s",
                words);
}

static bool
libcurl_post(void *pointer, const char *path, GBytes *body, deadline_t deadline,
             struct grpc_http_reply *reply, GError **error)
{
    struct curl_connection *self = pointer;
    g_autofree char *url = g_strconcat(self->origin, path, NULL);
    long status = 0;

    curl_easy_setopt(self->curl, CURLOPT_POSTFIELDSIZE, (long)g_bytes_get_size(body));
    curl_easy_setopt(self->curl, CURLOPT_POSTFIELDS, g_bytes_get_data(body, NULL));
    curl_easy_setopt(self->curl, CURLOPT_HEADERDATA, reply->fields);

    CURLcode result =
        http_perform_up_to(self->curl, url, deadline, GRPC_MAX_REPLY_BYTES, reply->body);
    bool answered = result == CURLE_OK || explain(self, result, error);

    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    reply->status = (int)status;
    self->was_used = true;
    /* With prior knowledge still set, libcurl 7.88 fails each later request on the connection. */
    if (self->domain->security == NVL_PLAIN) {
        curl_easy_setopt(self->curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_NONE);
    }
    return answered;
}

static const struct grpc_http_class libcurl_class = {libcurl_open, libcurl_close, libcurl_post};
static const struct grpc_http_class *replacement;

void
grpc_http_use(const struct grpc_http_class *class)
{
    replacement = class;
}

const struct grpc_http_class *
grpc_http(void)
{
    return replacement ? replacement : &libcurl_class;
}

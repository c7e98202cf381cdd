#include "dispatch.h"

#include <float.h>

#include "router.h"
#include "util/text.h"

#define MAX_BODY_BYTES (1 << 20)

static const char *const fixed_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
};

void
api_reply_free(struct api_reply *reply)
{
    if (reply) {
        json_decref(reply->headers);
        g_free(reply->body);
        g_free(reply);
    }
}

static const char *
header(const struct api_request *request, const char *name)
{
    return json_string_value(json_object_get(request->headers, name));
}

static char *
path_of(const struct api_request *request)
{
    return g_strndup(request->uri, strcspn(request->uri, "?"));
}

static void
set_header(struct api_reply *reply, const char *name, const char *value)
{
    json_object_set_new(reply->headers, name, json_string(value));
}

/* Takes 'body'. */
static struct api_reply *
reply_new(unsigned status, const char *content_type, char *body)
{
    struct api_reply *reply = g_new0(struct api_reply, 1);

    reply->status = status;
    reply->headers = json_object();
    reply->body = body;
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_headers); i++) {
        set_header(reply, fixed_headers[i][0], fixed_headers[i][1]);
    }
    set_header(reply, "Content-Type", content_type);
    return reply;
}

static struct api_reply *
refusal(unsigned status, const char *message)
{
    g_autoptr(json_t) body = json_pack("{s:o}", "error", json_text(message));
    struct api_reply *reply = reply_new(status, "application/json", json_to_line(body));

    /* Not Basic: a browser would remember that, and send it on another site's behalf. */
    if (status == 401) {
        set_header(reply, "WWW-Authenticate", "Bearer");
    }
    if (status == 429) {
        set_header(reply, "Retry-After", "60");
    }
    return reply;
}

static bool
is_cross_site(const struct api_request *request)
{
    const char *site = header(request, "sec-fetch-site");
    const char *origin = header(request, "origin");
    g_autofree char *path = path_of(request);
    g_autofree char *own =
        g_strconcat(request->over_tls ? "https://" : "http://", header(request, "host"), NULL);

    /* A link from elsewhere may open the console's page, which holds nothing. */
    if (g_str_equal(path, "/")) {
        return false;
    }
    if (site) {
        return !text_matches("same-origin|none", site);
    }
    return origin && g_ascii_strcasecmp(origin, own) != 0;
}

struct api_reply *
dispatch_check_headers(const struct api_request *request)
{
    const char *length = header(request, "content-length");
    int bytes = 0;

    /* Another site's name can be made to resolve to loopback. */
    if (!request->over_tls &&
        !text_matches("(" LOOPBACK_PATTERN ")(:\\d+)?", header(request, "host"))) {
        return refusal(
            421,
            "without TLS the host must be localhost; have your proxy send that, or set tls_certificate");
    }
    if (is_cross_site(request)) {
        return refusal(403, "requests from other sites' pages are refused");
    }
    if (header(request, "transfer-encoding")) {
        return refusal(411, "send the body with a Content-Length");
    }
    if (length && !text_to_int(length, 0, MAX_BODY_BYTES, &bytes)) {
        return refusal(413, "the body is larger than the limit of 1 MiB");
    }
    if (bytes && !text_matches("(?i)application/json\\s*(;.*)?", header(request, "content-type"))) {
        return refusal(415, "send the body with 'Content-Type: application/json'");
    }
    return NULL;
}

static unsigned
status_of(const GError *error)
{
    if (error_is(error, ERROR_USAGE)) {
        return 400;
    }
    if (error_is(error, ERROR_NOT_FOUND)) {
        return 404;
    }
    return error_is(error, ERROR_FAILED) ? 409 : 503;
}

static struct api_reply *
reply_to(const struct call *call, const json_t *value, const GError *error)
{
    if (error) {
        return refusal(call->status ? call->status : status_of(error), error->message);
    }
    if (!value) {
        return refusal(500, "onefabricd has made no reply to this request; please report that");
    }

    unsigned status = call->status ? call->status : 200;

    if (call->content_type) {
        return reply_new(status, call->content_type, g_strdup(json_string_value(value)));
    }
    return reply_new(status, "application/json",
                     json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(DBL_DIG)));
}

/* CSV has no place for these. */
static void
add_outcome(struct api_reply *reply, const json_t *outcome)
{
    g_autofree char *status = g_strdup_printf("%d", json_int_at(outcome, "exit", STATUS_UNKNOWN));
    const char *warning = json_text_at(outcome, "error");

    set_header(reply, "Onefabric-Exit-Status", status);
    if (warning) {
        g_autofree char *line = text_one_line(warning);
        g_autofree char *escaped = g_uri_escape_string(line, " !\"#$&'()*+,/:;<=>?@[]", FALSE);

        set_header(reply, "Onefabric-Warning", escaped);
    }
}

struct api_reply *
dispatch(struct server *server, const struct api_request *request)
{
    const char *question_mark = strchr(request->uri, '?');
    g_auto(call_t) call = {
        .server = server,
        .method = g_str_equal(request->method, "HEAD") ? "GET" : request->method,
        .path = path_of(request),
        .query = question_mark ? question_mark + 1 : NULL,
        .body = request->body,
        .peer = request->peer,
        .authorization = header(request, "authorization"),
        .idempotency_key = header(request, "idempotency-key"),
        .wants_async = text_matches("(?i).*\\brespond-async\\b.*", header(request, "prefer")),
        .values = json_object(),
        .who.uid = -1,
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) value = router_answer(&call, &error);
    struct api_reply *reply = reply_to(&call, value, error);

    if (call.location) {
        set_header(reply, "Location", call.location);
    }
    if (call.outcome) {
        add_outcome(reply, call.outcome);
    }
    return reply;
}

struct api_reply *
dispatch_while_busy(struct server *server, const struct api_request *request)
{
    g_autofree char *path = path_of(request);

    if (g_str_equal(path, "/api/v1/health/live")) {
        return dispatch(server, request);
    }
    return refusal(503, "too many requests are under way; try again");
}

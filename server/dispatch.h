/* From an HTTP request to its reply, without a socket: the limits, what keeps other sites' pages
 * out, and the reply's headers. */
#pragma once

#include "server.h"

#define LOOPBACK_PATTERN "(?i)localhost|127(\\.\\d{1,3}){3}|\\[?::1\\]?"

struct api_request {
    const char *method;
    const char *uri;       /* The path and the query, still encoded. */
    const json_t *headers; /* The first value of each, by its name in lower case. */
    const GString *body;
    const char *peer; /* The client's address. */
    bool over_tls;
};

struct api_reply {
    unsigned status;
    json_t *headers; /* Texts, by name. */
    char *body;
};
typedef struct api_reply api_reply_t;

void api_reply_free(struct api_reply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(api_reply_t, api_reply_free)

/* The refusal of a request whose body is not worth reading, or NULL.  It needs no body or peer. */
struct api_reply *dispatch_check_headers(const struct api_request *request);

/* Answers a request that has passed that check.  Any thread may call. */
struct api_reply *dispatch(struct server *server, const struct api_request *request);

/* The same while no more requests can be taken on.  It refuses all but the check of liveness. */
struct api_reply *dispatch_while_busy(struct server *server, const struct api_request *request);

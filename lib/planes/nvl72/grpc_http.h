/* One HTTP/2 connection to a controller, which carries gRPC. */
#pragma once

#include "planes/nvl72/domains.h"
#include "util/deadline.h"

#define GRPC_MAX_REPLY_BYTES (1 << 20)

struct grpc_http_reply {
    int status;
    GString *fields; /* The lines of its header and of its trailer. */
    GString *body;
};

struct grpc_http_class {
    /* No I/O.  'endpoint' is HOST:PORT, and both arguments outlive the result. */
    void *(*open)(const struct nvl_domain *, const char *endpoint);
    void (*close)(void *connection);

    /* The first call connects, and no later one does: the controller would not know the new
     * connection.  ERROR_FAILED is a fault of the certificates, and after ERROR_RETRY the request
     * may have had its effect. */
    bool (*post)(void *connection, const char *path, GBytes *body, deadline_t,
                 struct grpc_http_reply *, GError **);
};

/* Replaces libcurl.  To be called while no connection is open. */
void grpc_http_use(const struct grpc_http_class *class);

const struct grpc_http_class *grpc_http(void);

/* A connection on which a domain's own controller has answered Hello, and is in service.  No
 * message of an error names the domain. */
#pragma once

#include "planes/nvl72/grpc.h"

struct nmxc_session {
    const struct nvl_domain *domain;
    deadline_t deadline;
    char *uuid; /* That each reply must have.  Empty until an unpinned domain has answered. */

    void *connection;     /* NULL once it is lost. */
    const char *endpoint; /* Of the latest one. */
    char *client;         /* Our name on it, which each request has. */
    int last_code;
};

/* Tries each address, beginning with the one that served last.  The errors are nmxc_open()'s. */
bool nmxc_session_connect(struct nmxc_session *session, GError **error);
void nmxc_session_disconnect(struct nmxc_session *session);

/* Returns the reply if it says success.  ERROR_FAILED is a refusal, and all else is ERROR_RETRY and
 * loses the connection. */
GBytes *nmxc_session_call(struct nmxc_session *session, const char *method,
                          const ProtobufCMessage *request, GError **error);

/* Fails, and loses the connection, unless the controller is in service.  Sets *trouble or leaves
 * it.
 */
bool nmxc_session_ask_status(struct nmxc_session *session, int *free_multicast_groups,
                             char **trouble, GError **error);

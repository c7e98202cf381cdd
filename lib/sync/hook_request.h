/* What one hook asks for, and what comes of it.  Private to lib/sync. */
#pragma once

#include "model/report.h"
#include "remote/remote.h"
#include "util/unix_socket.h"

struct hook_request {
    struct host *host;
    struct trigger trigger;
    const char *actor;
    const struct stream *caller; /* As in struct sync. */
    GPtrArray *report;
    enum exit_status status;
    bool must_go_alone; /* It is still to be done, in a round of its own. */
    bool is_ahead;      /* No hook has asked yet, so it gets neither an answer nor a report. */
    const char *note;   /* If set, the request is withdrawn once this file is gone. */

    /* From begin_try_host().  The request's next round takes them. */
    struct remote *remote;
    GError *unreachable;
};

/* Its hook has given up on the daemon, and does the work itself.  The VM may have moved on since.
 */
static inline bool
hook_request_is_abandoned(const struct hook_request *request)
{
    return request->caller && unix_socket_peer_has_left(request->caller);
}

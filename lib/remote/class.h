/* The interface behind remote/remote.h. */
#pragma once

#include "util/deadline.h"
#include "util/json.h"
#include "util/settings.h"

/* A way to reach hosts.  A 'connection' is the implementation's own, and is given to one thread at
 * a time; different connections are used side by side. */
struct remote_class {
    /* Starts the program on the host of that name.  NULL if it cannot be reached by 'deadline'. */
    void *(*open)(const char *host_name, const struct settings *, deadline_t deadline, GError **);

    /* Starts 'program' on this machine. */
    void *(*open_here)(const char *program, GError **);

    /* Runs an action and returns its result.  'arguments' is an object, and stays the caller's.
     * The action's own failure keeps its code.  No answer soon after 'deadline' is ERROR_UNKNOWN,
     * and ends the connection: each later call fails. */
    json_t *(*call)(void *connection, const char *action, json_t *arguments, deadline_t deadline,
                    GError **);

    /* From now on sends the action "renew" every LEASE_RENEW_SECONDS between the calls, for as long
     * as this process runs. */
    void (*keep_renewing)(void *connection);

    /* False once the program is known to have ended.  Does not wait. */
    bool (*is_alive)(void *connection);

    /* Ends the program, which lets go of the host's lock, and frees the connection. */
    void (*close)(void *connection);
};

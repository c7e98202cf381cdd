/* A conversation with a host's 'host' program.  A lock taken in it lasts until it is closed. */
#pragma once

#include "model/plane.h"
#include "remote/class.h"

typedef struct remote remote_t;

/* Replaces the real hosts.  To be called before any thread starts. */
void remote_use(const struct remote_class *class);

/* Starts the program over SSH, as OpenNebula's drivers would. */
struct remote *remote_open(const char *host_name, const struct settings *settings,
                           deadline_t deadline, GError **error);

/* Starts the program on this machine. */
struct remote *remote_open_here(const char *program, GError **error);

void remote_close(struct remote *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(remote_t, remote_close)

/* As 'call' of struct host_link. */
json_t *remote_call(struct remote *remote, const char *action, json_t *arguments,
                    deadline_t deadline, GError **error);

/* Waits until 'deadline' for the host's lock.  The host lets go by itself LEASE_SECONDS after this
 * process has stopped or vanished, and at the latest 'longest' seconds after 'deadline'. */
bool remote_lock(struct remote *remote, deadline_t deadline, int longest, GError **error);

/* The same, but a lock that is still taken at 'until' is ERROR_FAILED, while the host has until
 * 'deadline' to answer. */
bool remote_try_lock(struct remote *remote, deadline_t until, deadline_t deadline, int longest,
                     GError **error);

/* False once the program, and with it the lock, is known to be gone. */
bool remote_is_alive(struct remote *remote);

/* Starts the lease of the lock anew.  False if the lock is lost. */
bool remote_renew(struct remote *remote);

/* Whether the lock that was taken is still ours.  Asks the host if its lease may have ended. */
bool remote_holds_lock(struct remote *remote);

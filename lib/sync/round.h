/* One run of the planes over some hosts.  begin.h opens it, and converge.h runs it.  Private to
 * lib/sync. */
#pragma once

#include "remote/remote.h"
#include "sync/away.h"
#include "sync/hook_request.h"
#include "sync/sync.h"

enum access {
    ACCESS_READ, /* No lock: a VM may start or stop while its host is read. */
    ACCESS_READ_LOCKED,
    ACCESS_WRITE,
    ACCESS_TAKE_AWAY, /* The same, but a host that cannot be locked counts as out of reach. */
};

struct round_host {
    struct target target;         /* First, so that a target leads to its round_host. */
    struct hook_request *request; /* NULL in a round of whole hosts. */
    struct host *host;            /* Only its id, its name, and whether it is bare metal. */
    struct remote *remote;
    struct host_link link;
    struct facts *facts; /* From begin_inspect(), until the target takes them. */
    GError *unreachable;
    GError *lock_error;
    int lock;       /* On this machine, for a bare-metal server; else -1. */
    int patience;   /* Unless 0, the most seconds that it has for any one answer. */
    bool is_silent; /* It has used up its time. */
};

struct round {
    struct plane_run run; /* First, so that a run leads to its round. */
    const struct sync *sync;
    struct one *one; /* Its calls end by the run's deadline. */
    enum access access;
    struct away *away;
    GPtrArray *hosts; /* struct round_host */
    GPtrArray *report;
    GPtrArray *tenants;
    GPtrArray *maintenance;
    int term;       /* The Raft term in which oned was read. */
    int not_leader; /* Set, by any thread, once that oned is found not to lead. */
};
typedef struct round round_t;

struct round *round_new(const struct sync *sync, enum access access, struct away *away,
                        deadline_t deadline, GPtrArray *report);

/* Lets go of the locks. */
void round_free(struct round *round);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(round_t, round_free)

/* For the planes and for oned alike. */
void round_set_deadline(struct round *round, deadline_t deadline);

/* The time for one more change of a device, past the deadline.  The hosts' leases allow for it. */
int round_extra_seconds(const struct round *round);

/* 'request' may be NULL. */
struct round_host *round_add_host(struct round *round, const struct host *host,
                                  struct hook_request *request);

/* For an answer that needs no Service VM.  It is short where other hosts wait for it. */
deadline_t round_host_deadline(const struct round *round, const struct round_host *member);

/* Reports the host as not looked at, and frees 'member'. */
void round_drop_host(struct round *round, struct round_host *member, const GError *cause);

/* Whether it is the finding of round_drop_host(). */
bool round_has_dropped(const struct finding *finding);

/* Takes 'cause'.  The host stays in the round, since its ports can be parked without it. */
void round_host_disconnect(struct round_host *member, GError *cause);

bool target_is_enforcing(const struct target *target);

/* One pass of the planes over some hosts.  Private to lib/sync. */
#pragma once

#include "remote/remote.h"
#include "sync/sync.h"

enum access {
    ACCESS_READ, /* No lock: a VM may start or stop under our eyes. */
    ACCESS_READ_LOCKED,
    ACCESS_WRITE,
    ACCESS_TAKE_AWAY, /* The same, but a host that cannot be locked counts as out of reach. */
};

/* What one hook asks for, and what comes of it. */
struct errand {
    struct host *host;
    struct trigger trigger;
    const char *actor;
    GPtrArray *report;
    enum exit_status status;
    bool must_go_alone; /* It is still to be done, in a round of its own. */
};

struct member {
    struct target target;
    struct errand *errand; /* NULL in a round of whole hosts. */
    struct host *host;     /* Only its id, its name, and whether it is bare metal. */
    struct remote *remote;
    GError *unreachable;
    int lock; /* On this machine, for a bare-metal server; else -1. */
};

struct round {
    struct plane_run run;
    const struct sync *sync;
    enum access access;
    GPtrArray *members; /* struct member */
    GPtrArray *report;
    GPtrArray *tenants;
    GPtrArray *maintenance;
    int term;       /* The Raft term in which oned was read. */
    int not_leader; /* Set, by any thread, once that oned is found not to lead. */
};
typedef struct round round_t;

/* Connects to 'hosts' (struct host, by ascending id), locks them, and only then reads oned and
 * works out the wants.  A host that cannot be read gets a finding and no target. */
struct round *round_begin(const struct sync *sync, const GPtrArray *hosts, enum access access,
                          deadline_t deadline, GPtrArray *report);

/* The same for the hosts of 'errands', to write.  Unless 'lock_seconds' is 0, an errand whose host
 * is not locked by then is marked to go alone. */
struct round *round_begin_errands(const struct sync *sync, const GPtrArray *errands,
                                  int lock_seconds, deadline_t deadline, GPtrArray *report);

/* Runs the planes side by side, and records what they changed.  In a round of whole hosts, a port
 * that shows a suspended tenant's network is parked, whatever was wanted for it. */
void round_converge(struct round *round);

/* Lets go of the locks. */
void round_free(struct round *round);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(round_t, round_free)

/* As one_check_leader().  A host's read-only account may not ask, and has to trust its endpoint. */
bool sync_check_leader(const struct sync *sync, int *term, GError **error);

bool target_is_enforcing(const struct target *target);

/* Rounds over whole hosts, some at a time. */
struct pass {
    const struct sync *sync;
    enum access access;
    GPtrArray *report;
    void (*run)(struct round *, const void *context);
    const void *context;
};

void pass_run(const struct pass *pass, const GPtrArray *hosts);

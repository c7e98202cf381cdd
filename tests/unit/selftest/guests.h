/* The guests of the fake cloud's VMs, as a selftest's commands find them.  Whether a packet
 * arrives follows from the fake leaves and the fake fabric. */
#pragma once

#include <stdbool.h>

/* What no device's configuration shows. */
struct guest_faults {
    bool no_agent;
    bool no_script; /* The NICs have no addresses. */
    bool no_ping;
    bool no_perftest;
    bool vrfs_leak;
    bool vrfs_drop;
    bool small_uplinks; /* A large packet gets no further than its gateway. */
    bool busybox_ping;
    bool sshd_listens;
    bool pkeys_unenforced;
    bool perftest_never_meets;
    const char *clique;  /* Unless NULL, that of every GPU, whatever its partition. */
    const char *cluster; /* Unless NULL, in place of the domain's UUID. */
    bool other_uids;
};

extern struct guest_faults guest_faults;

/* To be called after cloud_start(), and again after cloud_add_rack() or a change of wiring. */
void guests_start(void);

/* Hosts in memory, which answer as 'host serve' does.  They need the fake clock.  A fake_machine is
 * the host itself, where a fake_host is what oned knows of it.
 *
 * A test reads and sets the members of a host directly: between calls, or in 'before_call'. */
#pragma once

#include "model/facts.h"
#include "planes/nvswitch/board.h"
#include "util/deadline.h"

enum fake_machine_fault {
    FAKE_MACHINE_WORKS,
    FAKE_MACHINE_REFUSES,    /* The action fails, and does nothing. */
    FAKE_MACHINE_DIES,       /* The program ends before it acts. */
    FAKE_MACHINE_DIES_AFTER, /* It acts, and ends before it answers. */
    FAKE_MACHINE_HANGS,      /* It neither acts nor answers, until the caller gives up. */
};

struct fake_machine {
    char *name;

    /* Its mode, gate, NVSwitches, live domains, starts and grants, as 'inspect' tells them.  Set
     * 'domains_unknown' for a libvirt that is down. */
    struct facts *facts;
    bool grants_damaged; /* Until they are next written. */
    bool in_maintenance;
    json_t *audit_log; /* The records of its own log. */

    struct fake_cleaning *cleaning; /* See cleaning.h. */

    struct board *board; /* NULL without NVSwitches. */
    GArray *gpus;
    const char *fabric_manager_down; /* Why the partitions cannot be listed or set. */
    int stuck_partition;             /* It takes no change; or -1. */
    modules_t stray_routes;          /* The switches join these GPUs, whatever is active. */
    modules_t lost_routes;           /* They join these to none. */

    bool has_bridge;       /* As a B200 has, whose nvswitch-audit prints no matrix. */
    bool prints_no_matrix; /* Though it has NVSwitches on its bus. */

    /* Answers 'exec' and 'run', in a guest that runs or (-1) in the Service VM.  It appends what
     * the command prints, and returns its status.  Without it, each command is not found. */
    int (*run)(struct fake_machine *, int vm_id, const char *command, GString *output);

    /* Its monitor agent, which 'report-devices' wakes; NULL if none runs. */
    void (*monitor)(struct fake_machine *);

    bool unreachable;            /* Connecting fails at once, and open connections are cut. */
    bool silent;                 /* Connecting takes all the time allowed, and then fails. */
    deadline_t lock_taken_until; /* Someone outside the test holds its lock. */

    /* 'fault' strikes the call that makes 'calls' equal 'fault_at'; or, if 'fault_action' is set,
     * each call of that action. */
    enum fake_machine_fault fault;
    int fault_at;
    const char *fault_action;

    int connections; /* How many were made. */
    int calls;
    int writes; /* Calls that changed the grants, a partition, the map or the maintenance note. */

    void *context; /* The test's own. */
};

/* Forgets all hosts and the callback, and makes these the library's hosts.  Also starts the fake
 * system log. */
void fake_hosts_start(void);

/* Aborts if a connection was left open. */
void fake_hosts_stop(void);

/* It enforces, has a gate, and has no NVSwitch.  It lasts until the next start or stop. */
struct fake_machine *fake_hosts_add(const char *name);
struct fake_machine *fake_hosts_find(const char *name);

/* The host that remote_open_here() reaches.  Without one, it reaches the host that has the
 * program's name. */
void fake_hosts_set_here(struct fake_machine *host);

/* Has a lock that is taken tried again and again on the clock, whichever thread holds it.  That is
 * for a test whose threads take turns. */
void fake_hosts_poll_locks(bool polls);

/* Has 'identify' tell which process opens a connection.  Without it, each is the process NULL. */
void fake_hosts_identify(void *(*identify)(void));

/* While a process is frozen, it does not renew the locks of the connections that it has now. */
void fake_hosts_freeze(const void *process, bool frozen);

/* Has 'callback' (or NULL) called before each action, in the caller's thread.  It may change hosts
 * and run other syncs, but other hosts may be called meanwhile. */
void fake_hosts_before_call(void (*callback)(struct fake_machine *, const char *action,
                                             void *context),
                            void *context);

/* Gives it an HGX H100 board, with the GPU of module N at gpus[N - 1].  Partition 0 has all eight;
 * 1 and 2 have 1-4 and 5-8; 3 to 6 have 1 3, 2 4, 5 7 and 6 8; 7 to 14 have one each. */
void fake_machine_add_board(struct fake_machine *host, const pci_address_t gpus[8],
                            const pci_address_t switches[4]);

/* The ids of the active partitions, such as "1 5". */
char *fake_machine_active_partitions(const struct fake_machine *host);

/* Whether the switches route between the GPUs at two addresses. */
bool fake_machine_routes(const struct fake_machine *host, pci_address_t a, pci_address_t b);

/* libvirt starts "one-ID" with a copy of 'devices', in place of any domain of that name. */
void fake_machine_start_domain(struct fake_machine *host, int vm_id, const GArray *devices);
void fake_machine_stop_domain(struct fake_machine *host, int vm_id);

/* As the program 'request' does for a start and for a stop. */
void fake_machine_note_start(struct fake_machine *host, int vm_id);
void fake_machine_forget_start(struct fake_machine *host, int vm_id);

bool fake_machine_is_locked(struct fake_machine *host);

/* Ends its programs, and so its lock. */
void fake_machine_cut_connections(struct fake_machine *host);

/* The same, and its domains and active partitions are gone. */
void fake_machine_reboot(struct fake_machine *host);

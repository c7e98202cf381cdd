/* How a machine is taken out of service and put back, and where that is remembered. */
#pragma once

#include "doctor/node.h"
#include "model/host.h"
#include "one/client.h"

/* What is remembered of a repair, from before the cordon until after the uncordon. */
struct repair_record {
    bool open;
    bool was_cordoned; /* By someone else, before we came. */
    bool failed;       /* The repair has ended without proof. */
    unsigned tried;    /* Bit N: remedy N has been applied in full. */
    char reason[700];
};

enum cordon {
    CORDON_NONE,
    CORDON_SET,
    CORDON_OFFLINE, /* Out of service in a way that no repair makes or ends. */
};

struct node_control {
    const struct node_control_class *class;
    struct node node;
    struct one *one; /* NULL for this machine. */
    int host_id;
    bool stops_vms;
};

struct node_control_class {
    /* How the scheduler has it now. */
    bool (*read_cordon)(const struct node_control *, enum cordon *, GError **);

    /* What is stored.  If nothing is, the record is all zero. */
    bool (*read_record)(const struct node_control *, struct repair_record *, GError **);
    bool (*write_record)(const struct node_control *, const struct repair_record *, GError **);
    bool (*cordon)(const struct node_control *, const char *reason, GError **);

    /* Starts to empty it, as far as it is allowed to. */
    bool (*drain)(const struct node_control *, GError **);

    /* What the scheduler still has there, in words; "" for nothing. */
    char *(*occupants)(const struct node_control *, GError **);
    bool (*uncordon)(const struct node_control *, GError **);
};

/* control_opennebula.c */
struct node_control control_of_host(const struct settings *settings, struct one *one,
                                    const struct host *host);

/* control_commands.c */
struct node_control control_of_this_machine(const struct settings *settings);

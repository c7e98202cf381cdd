/* How a machine is taken out of service and put back, and where that is remembered. */
#pragma once

#include "doctor/patient.h"
#include "one/client.h"

/* It exists from before the cordon until after the uncordon. */
struct chart {
    bool open;
    bool was_cordoned; /* By someone else, before we came. */
    bool failed;       /* The repair has ended without proof. */
    unsigned tried;    /* Bit N: remedy N has been applied in full. */
    char reason[400];
};

struct ward {
    const struct ward_class *class;
    struct patient patient;
    struct one *one; /* NULL for this machine. */
    int host_id;
    bool stops_vms;
};

struct ward_class {
    /* Without an open chart, 'was_cordoned' is the present state. */
    bool (*read_chart)(const struct ward *, struct chart *, GError **);
    bool (*write_chart)(const struct ward *, const struct chart *, GError **);
    bool (*cordon)(const struct ward *, const char *reason, GError **);

    /* Starts to empty it, as far as it is allowed to. */
    bool (*drain)(const struct ward *, GError **);

    /* What the scheduler still has there, in words; "" for nothing. */
    char *(*occupants)(const struct ward *, GError **);
    bool (*uncordon)(const struct ward *, GError **);
};

extern const struct ward_class opennebula_ward; /* ward_opennebula.c */
extern const struct ward_class command_ward;    /* ward_commands.c */

/* What a plane has read of one cable at one time. */
#pragma once

#include "model/link_health.h"

enum link_signal {
    SIGNAL_UNREAD,
    SIGNAL_UP,
    SIGNAL_NONE,
    SIGNAL_ASLEEP, /* None, as is usual here for a NIC that no driver has. */
    SIGNAL_HELD,   /* The switch holds the link down. */
    SIGNAL_SHUT,   /* Somebody else has shut the port. */
    SIGNAL_PARKED,
};

enum link_module {
    MODULE_UNKNOWN,
    MODULE_PRESENT,
    MODULE_ABSENT, /* Or the port has no cage. */
    MODULE_DARK,   /* It sends no light, though its port is not shut. */
};

struct link_counter {
    char
        *name; /* As an operator knows it.  Two samples' values are compared only under one name. */
    enum link_measure measure;
    gint64 value;
    bool is_stuck; /* It is at its maximum, and counts no further. */
};

struct link_sample {
    char *key; /* These five are as in struct link_health. */
    bool is_uplink;
    char *switch_name;
    char *switch_port;
    char *peer;

    enum link_signal signal;
    char *cause; /* Why it is not up or was not read, and what to do; or NULL. */

    /* Those of one measure may count the same event, so the highest counts, and not their sum. */
    GArray *counters;     /* struct link_counter */
    char *stuck_remedy;   /* How to clear them, or NULL. */
    char *gap;            /* Why counters that it should have could not be read, or NULL. */
    const char *left_out; /* A part of them that was not read, such as one end's; or NULL. */

    /* How often onefabric may have changed the port since the last sample. */
    int own_changes;

    enum link_module module;
    bool optics_known;     /* Also for a cable that has none. */
    char *optics_fault;    /* Or NULL. */
    double optical_margin; /* As in struct link_health. */
};

/* It is unread. */
struct link_sample *link_sample_new(const char *key);
void link_sample_free(void *sample);

/* 'maximum' is where the counter sticks, or 0.  A negative value adds nothing. */
void link_sample_count(struct link_sample *sample, enum link_measure measure, const char *name,
                       gint64 value, gint64 maximum);

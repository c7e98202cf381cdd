/* A fabric's cables and their counters, as infiniband-diags and UFM tell of them.  No I/O. */
#pragma once

#include "model/link_sample.h"
#include "planes/infiniband/guid.h"

struct ib_cable_end {
    guid_t guid; /* An adapter's port's, or the switch's. */
    int number;
    char *id;   /* Its key in a table of counters; NULL if it cannot be asked. */
    char *name; /* Of its switch, or NULL. */
};

struct ib_cable {
    struct ib_cable_end near;
    struct ib_cable_end far; /* A switch's.  It is zero if it is not known. */
    bool between_switches;   /* Such a cable is listed from both its ends. */
    enum link_signal signal;
};

/* Arrays of struct ib_cable. */
GArray *ib_cables_new(void);

/* From 'ibnetdiscover -p'.  An end's id is "LID PORT". */
GArray *ib_cables_from_discovery(const char *text);

/* From /resources/ports. */
GArray *ib_cables_from_ufm(const json_t *reply);

/* Tables of counters are {ID: {NAME: COUNT}}, with perfquery's names. */
void ib_counters_add_perfquery(json_t *table, const char *text);

/* From /monitoring/session/0/data.  Sets *time to UFM's own text for when it was collected. */
json_t *ib_counters_from_ufm(const json_t *reply, const char **time);

/* Adds one end's counters, which may be NULL, and returns whether they tell of its errors. */
bool ib_counters_sample(struct link_sample *sample, const json_t *counters, const char *place);

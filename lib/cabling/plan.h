/* How the hosts' wiring is to change. */
#pragma once

#include "cabling/row.h"
#include "model/host.h"
#include "util/json.h"

struct rewiring {
    const struct host *host;
    GPtrArray *wires; /* All that it will have.  They point into the host and the plan. */
    GArray *released; /* The devices whose present row changes or goes. */
};

struct cabling_plan {
    GPtrArray *rewirings; /* struct rewiring, of the hosts that change, by ascending id. */
    json_t *changes;      /* [{"change", "host", "device", "before", "after"}] */
    GPtrArray *problems;  /* char.  If there is any, the rest means nothing. */
    GPtrArray *warnings;  /* char */
    json_t *skipped;      /* [{"origin", "reason", "unknown"}] of an import; else NULL. */
    guint skippable;      /* How many of the problems 'skip_unknown' would pass. */
    GPtrArray *gpu_hosts; /* struct host: those that were given the row of a GPU. */
    GPtrArray *new_wires;
};

typedef struct cabling_plan cabling_plan_t;

struct import_options {
    /* A host that has a NIC's row loses those of its other NICs, and likewise for GPUs; but none
     * that a skipped row may be. */
    bool replace;
    bool skip_unknown; /* See ROW_UNKNOWN. */
};

/* Each row adds or replaces the one of its device.  It may ask DNS and leaves: see cables_new(). */
struct cabling_plan *cabling_plan_import(const struct settings *settings, const GPtrArray *hosts,
                                         const GPtrArray *rows, struct import_options options);

/* Makes the rows in the templates of 'chosen', which are among 'hosts', all of their wiring. */
struct cabling_plan *cabling_plan_approval(const GPtrArray *hosts, const GPtrArray *chosen);

/* Removes the rows that 'goes' picks. */
struct cabling_plan *cabling_plan_removal(const GPtrArray *hosts,
                                          bool (*goes)(const struct wire *, const void *),
                                          const void *context);

void cabling_plan_free(struct cabling_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cabling_plan_t, cabling_plan_free)

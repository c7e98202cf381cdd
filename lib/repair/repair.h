/* One machine's repair, as it is planned and carried out.  plan.h with run.h, restart.h and abort.h
 * are the three ways to go about it. */
#pragma once

#include "repair/control.h"

enum repair_outcome {
    REPAIR_NOT_NEEDED,
    REPAIR_PLANNED,
    REPAIR_PROVED,
    REPAIR_CORDONED, /* It has ended without proof. */
    REPAIR_REFUSED,  /* Nothing was changed. */
    REPAIR_UNKNOWN,  /* The machine could not be examined. */
    REPAIR_RESTARTED,
    REPAIR_ABORTED,
    REPAIR_NOTHING_TO_ABORT,
    REPAIR_FAILED, /* A restart or an abort was tried, and did not succeed. */
};

struct repair {
    struct node_control control;
    const char *actor;
    bool always_proves;
    void (*progress)(const struct repair *, const char *text); /* From any thread. */
    void *progress_data;
    GPtrArray *plan; /* Lines. */

    enum repair_outcome outcome;
    struct diagnosis *diagnosis; /* The latest.  NULL if there was no need to look. */
    enum cause_id first_cause;   /* Set with the first diagnosis. */
    struct repair_record record;
    bool step_failed; /* 'detail' then says how. */
    char *detail;
    char *advice;  /* What to do next, if it stays cordoned. */
    char *instead; /* A command that may do without the drain. */
};

void repair_clear(struct repair *repair);
void repair_set_outcome(struct repair *repair, enum repair_outcome outcome, const char *detail);
void repair_add_line(struct repair *repair, const char *text);

/* Replaces the diagnosis.  'vm_id' is a guest with all GPUs, or -1. */
void repair_examine(struct repair *repair, int vm_id, bool prove);

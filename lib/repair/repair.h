/* Cordon, drain, remedy, prove, uncordon. */
#pragma once

#include "repair/control.h"

enum repair_outcome {
    REPAIR_NOT_NEEDED,
    REPAIR_PLANNED,
    REPAIR_PROVED,
    REPAIR_CORDONED, /* It has ended without proof. */
    REPAIR_REFUSED,  /* Nothing was changed. */
    REPAIR_UNKNOWN,  /* Likewise, because the machine could not be examined. */
};

struct repair {
    struct node_control control;
    const char *actor;
    bool always_proves;
    void (*progress)(const struct repair *, const char *text); /* From any thread. */
    void *progress_data;

    enum repair_outcome outcome;
    struct diagnosis *diagnosis; /* The latest. */
    enum cause_id first_cause;
    struct repair_record record;
    bool step_failed; /* 'detail' then says how. */
    GPtrArray *plan;  /* Lines. */
    char *detail;
    char *advice; /* What to do next, if it stays cordoned. */
};

void repair_clear(struct repair *repair);

/* Examines the machine and works out the plan.  It changes nothing. */
void repair_plan(struct repair *repair);

/* Carries out what is REPAIR_PLANNED. */
void repair_run(struct repair *repair);

/* Disables a host that its monitoring calls dead, so that only a proof brings it back. */
bool repair_cordon(const struct node_control *control, const char *actor, const char *reason,
                   GError **error);

/* How well a running VM on a tray can work with the other VMs of its job. */
#pragma once

#include "placement/site.h"

/* All zero for a VM that is in no job, or on no tray. */
struct job_state {
    guint islands; /* In how many the job lies. */
    guint vms;     /* How many of its VMs are on trays... */
    guint near;    /* ...and how many in this VM's island, itself included. */

    /* The oldest VM in that island that has been told why it has no peers, this one before all. */
    int lonely_vm;
    const char *problem_name; /* Of that text in its CONTEXT; NULL if there is no such VM. */
};

bool job_state_read(struct one *one, const struct vm *vm, struct job_state *state, GError **error);

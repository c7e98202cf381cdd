/* Collecting the evidence of a machine, and judging it. */
#pragma once

#include "doctor/node.h"
#include "one/client.h"

struct exam {
    int gpus;    /* How many the host should have, or 0. */
    int vm_id;   /* A guest to run the GPUs' checks in, or -1. */
    int vm_gpus; /* How many that has. */
    bool prove;
    GString *bundle; /* Gets all the evidence, unless it is NULL. */

    /* For the wiring of a tray.  NULL without OpenNebula. */
    struct one *one;
    int host_id;
    GPtrArray *gpu_words; /* From wired_gpus_examine(), or NULL to ask anew. */
};

/* Changes nothing.  What could not be reached is unknown in the diagnosis. */
struct diagnosis *node_examine(const struct node *node, const struct exam *exam);

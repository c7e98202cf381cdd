/* Which partition of a rack the GPUs of one machine say that they are in.  A clique's id stands for
 * a partition, and repeats across racks, so it counts only with the cluster's UUID. */
#pragma once

#include "doctor/diagnosis.h"

struct clique {
    char id[16]; /* Each is empty if the output has none. */
    char cluster[48];
};

struct cliques {
    int gpus;
    int first_gpu, odd_gpu;
    struct clique first, odd;
    bool differ;
    bool has_default;
};

/* For each GPU that is registered. */
void cliques_add(struct cliques *cliques, int gpu, const struct clique *clique);

void cliques_judge(const struct cliques *cliques, struct diagnosis *diagnosis);

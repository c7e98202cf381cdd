/* What still fits, by devices alone.  No I/O. */
#pragma once

#include "placement/offer.h"

struct capacity {
    int hosts;
    int gpus;
    int free;     /* Not held, and not promised. */
    int kept;     /* Of those, kept free for a request that waits. */
    int kept_for; /* If any are, one of the VMs that wait. */
    int assigned; /* Of those, set aside for a tenant that is not the one asked about. */
    int stranded; /* Of those, in no partition that is on offer. */
    int nics;     /* Free, in service, and on a host where a GPU can be had. */
    int stranded_nics;
    int fits[GPUS_MAX + 1]; /* By number of GPUs, if only VMs of that size were started. */
    int usable;             /* The free GPUs that a VM can get. */
    uint32_t sizes;         /* Bit N: there is a partition of N GPUs. */
};

/* Adds one host, as 'tenant' sees it; NULL for a tenant without assignments. */
void capacity_add(struct capacity *capacity, const struct offer *offer,
                  const struct tenant *tenant);

/* The most free GPUs that NVLink can join: those of one island, or of one partition of a board. */
struct largest_island {
    int gpus;
    const char *name; /* The island's or the host's; NULL if no GPU can be had. */
};

struct largest_island capacity_find_largest(const GPtrArray *offers, const struct tenant *tenant);

/* Why the host's free GPUs are stranded, if any are. */
const char *capacity_trouble(const struct offer *offer, const struct tenant *tenant);

/* So many VMs, each with so many GPUs and east-west or InfiniBand NICs. */
struct demand {
    int vms;
    int gpus;
    int nics;
    int placed;
};

/* Reads "32x8" or "4x8+8,2x4+2" into an array of struct demand. */
GArray *capacity_parse_job(const char *text, GError **error);

/* Chooses for the job as the scheduler does.  Puts the largest VMs first, and sets 'placed'.
 * Returns in how many islands those VMs lie. */
guint capacity_try(const GPtrArray *offers, const struct tenant *tenant, GArray *demands);

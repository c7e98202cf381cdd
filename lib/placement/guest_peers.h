/* Which VMs of a job work together across trays, and at which addresses.  No I/O.
 *
 * A job's name may be in use several times at once.  So each such VM has a number in its CONTEXT
 * that tells those runs apart.  Its owner can change that, but so picks only among her own VMs. */
#pragma once

#include "placement/choice.h"

#define RUN_ATTRIBUTE "ONEFABRIC_JOB_RUN"

/* A VM with the devices that it has, or is about to get. */
struct guest {
    struct vm_needs needs;
    const struct host *host;
};

/* The row of one of its GPUs that can be joined with those of other VMs, or NULL. */
const struct wire *guest_island_port(const struct guest *guest);

/* 0 if it gives none that is valid. */
int guest_job_size(const struct vm *vm);

bool guest_has_job(const struct vm *vm);
bool guests_share_job_name(const struct vm *a, const struct vm *b);

/* -1 if it has none yet. */
int guest_run(const struct vm *vm);

/* Among the runs of 'others' (struct guest), the one that lacks the most VMs, and of those the
 * newest; -1 if none lacks any. */
int guests_find_vacancy(const GArray *others, int size);

/* The run of 'arrivals', which start together.  'others' are the other guests with that name of a
 * job.  Both hold struct guest, and 'count' says how many VMs start, with or without GPUs. */
int guests_choose_run(const GArray *arrivals, guint count, const GArray *others);

/* Adds to 'context' what the guest is told of its peers.  'members' are the guests of its run, it
 * among them; for a guest without a job, they are none and 'run' is -1. */
void guest_tell_peers(const struct guest *guest, int run, const GArray *members,
                      GHashTable *context);

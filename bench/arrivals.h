/* VMs and jobs that arrive over time, and wait until the queue is served. */
#pragma once

#include "placement/queued.h"

#define HOUR 3600
#define ARRIVAL_HOURS 100
#define OWNERS 8

enum policy {
    OURS,
    FIRST_COME, /* Nothing starts while an earlier request waits. */
    VM_BY_VM,   /* The VMs do not name their job. */
};

/* One VM, or a job. */
struct arrival {
    int time;
    int seconds; /* It runs for so long once all its VMs have started. */
    int gpus;
    GPtrArray *vms; /* struct queued_vm */
    int started;    /* When the last of them did, or 0. */
    bool was_partial;
    bool was_whole; /* Its hosts were all in one rack. */
};

struct job_totals {
    double jobs, partial, whole, job_hours, longest_hours, vms, vm_hours, gpu_hours;
};

struct arrival *arrival_new(void);
void arrival_free(void *arrival);

/* Adds a VM with the arrival's number of GPUs.  Takes 'job', which may be NULL. */
void arrival_add_member(struct arrival *arrival, int id, int owner, char *job, int size);

/* Goes on until all 'arrivals' have run. */
struct job_totals arrivals_replay(const GPtrArray *arrivals, const GPtrArray *hosts,
                                  enum policy policy, int round_seconds);

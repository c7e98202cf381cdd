/* Re-pinning the VMs of one host, under its placement lock.  They are dealt with together, as each
 * may have another's devices.  Private to lib/placement. */
#pragma once

#include "model/report.h"
#include "placement/site.h"

struct host_work {
    const struct placer *placer;
    int host_id;
    deadline_t deadline;
    bool forgets_pending;       /* Deletes the pinnings of VMs that are still pending. */
    const struct vm *announced; /* The VM as the state hook was given it, or NULL. */
    GArray *suspects;           /* int: VMs that may need a pinning. */
    GPtrArray *report;

    /* Only while it runs. */
    struct site *site;
    struct host *host;
    GPtrArray *jobs;
};

/* Ends the host's narrowing, goes on with its pinnings, and makes one for each suspect that needs
 * it. */
void host_work_run(struct host_work *work);

/* Judges 'finding' as unknown, for work that 'error' has cut short. */
void host_work_report_cut(struct finding *finding, const GError *error);

/* Re-pinning one VM, with its host's placement lock held.  Private to lib/placement. */
#pragma once

#include "model/report.h"
#include "placement/exchange.h"

struct repin_job {
    struct device_exchange exchange;
    struct site *site;
    struct pinning *pinning; /* One of the site's; NULL once the job has ended. */
    bool has_target;         /* Its pinning's addresses are chosen, and have not failed. */
    bool quiet;   /* If there is no choice, the gate has said all that there is to say. */
    char *former; /* The addresses that the VM had. */
    struct finding *finding;
};

/* Takes 'vm'. */
struct repin_job *repin_job_new(struct site *site, struct pinning *pinning, struct vm *vm,
                                deadline_t deadline);
void repin_job_free(void *job);

/* Chooses the VM's devices, powers it off, and detaches what it is not to keep.  Sets *released if
 * it came that far.  Without that and without an error, the job has ended or waits for the VM. */
bool repin_job_release(struct repin_job *job, bool *released, GError **error);

/* From there to its resume.  It succeeds and leaves the pinning if another VM still has a device.
 */
bool repin_job_complete(struct repin_job *job, GError **error);

/* Counts a refusal.  After the last try, or if 'final', the VM gets back as many devices as it
 * had, and the reason.  Returns false if not even that could be done. */
bool repin_job_fail(struct repin_job *job, const char *reason, bool final, GError **error);

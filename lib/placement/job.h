/* Re-pinning one VM, with its host's placement lock held.  Private to lib/placement. */
#pragma once

#include "model/report.h"
#include "placement/exchange.h"

struct job {
    struct exchange exchange;
    struct site *site;
    struct pinning *pinning; /* One of the site's; NULL once the job has ended. */
    bool has_target;         /* Its pinning's addresses were chosen, and not found wanting. */
    bool quiet;   /* If there is no choice, the gate has said all that there is to say. */
    char *former; /* The addresses that the VM had. */
    struct finding *finding;
};

/* Takes 'vm'. */
struct job *job_new(struct site *site, struct pinning *pinning, struct vm *vm, deadline_t deadline);
void job_free(void *job);

/* Sets the pinning's addresses, unless those that it has are still good.  Stores nothing. */
bool job_aim(struct job *job, GError **error);

/* Up to where the VM is powered off and has given back what it is not to keep. */
bool job_release(struct job *job, GError **error);

/* From there to its resume.  It succeeds and leaves the pinning if another VM still has a device.
 */
bool job_complete(struct job *job, GError **error);

/* Counts a refusal.  After the last try, or if 'final', the VM gets back as many devices as it
 * had, and the reason.  Returns false if not even that could be done. */
bool job_suffer(struct job *job, const char *reason, bool final, GError **error);

/* Deletes the pinning. */
bool job_end(struct job *job, GError **error);

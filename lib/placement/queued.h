/* The VMs that wait to be placed, in their order and gathered into jobs.  No I/O. */
#pragma once

#include "placement/choice.h"

#define JOB_MAX_VMS 10000

struct queued_vm {
    struct vm_needs needs;
    GHashTable *host_ids; /* Those that it may go to; NULL for all. */
    bool has_own_rank;    /* Its SCHED_RANK says which host it prefers. */
    bool wants_tray;      /* As the latest choice for its job has found. */
    struct choice choice; /* Its 'offer' is set while the VM has a place. */
    char *message;        /* Why it has none, as obstacle_text() words it; or NULL. */
};

/* What starts all or none: a job, or one VM. */
struct queue_entry {
    GPtrArray *vms; /* struct queued_vm, which it does not own; the oldest first. */
    bool is_job;
    uint64_t rails;      /* Those of the job's VMs that have started already, or 0. */
    GHashTable *islands; /* How many of those VMs each island has, if any has one; or NULL. */
    bool is_whole;       /* It waits for one island, rather than being split. */
    bool one_per_host;   /* The stock scheduler has refused two of its VMs on one host. */
};
typedef struct queue_entry queue_entry_t;

struct queued_vm *queued_vm_new(const struct vm_needs *needs);
void queued_vm_free(void *queued);

/* Takes 'message', which may be NULL. */
void queued_vm_tell(struct queued_vm *queued, char *message);
bool queued_vm_may_use(const struct queued_vm *queued, const struct offer *offer);
void queued_vm_give_back(struct queued_vm *queued);

/* Those of 'offers' that it may use. */
GPtrArray *queued_vm_filter(const struct queued_vm *queued, const GPtrArray *offers);

/* As packing_rank(), among those.  Sets or clears its message. */
GPtrArray *queued_vm_rank(struct queued_vm *queued, const GPtrArray *offers, guint *ranked);

struct queue_entry *queue_entry_new(bool is_job);
void queue_entry_free(void *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(queue_entry_t, queue_entry_free)

/* Gives each of its VMs a copy of 'message', which it takes. */
void queue_entry_tell(const struct queue_entry *entry, char *message);
void queue_entry_give_back(const struct queue_entry *entry);

/* How many of its job's VMs have started in that island. */
int queue_entry_started_in(const struct queue_entry *entry, GQuark island);

/* An entry stands in the queue where this VM would, so a job passes nobody. */
const struct vm *queue_entry_last(const struct queue_entry *entry);

/* Whether a job lacks VMs, so that queue_gather() has a use for 'cloud_vms'. */
bool queue_lacks_members(const GPtrArray *vms);

/* The entries for 'vms' (struct queued_vm), the first to be served first.  A VM whose job is wrong
 * or incomplete gets a message instead.  'cloud_vms' (struct vm) has those that have started
 * already, with their templates; it is NULL if they are not known. */
GPtrArray *queue_gather(const GPtrArray *vms, const GPtrArray *cloud_vms, const GPtrArray *offers);

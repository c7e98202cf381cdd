/* A boot that was refused.  The VM's host keeps a note of it until the VM's next start, and the
 * leader copies that note into a document, where it also counts the retries. */
#pragma once

#include "model/cause.h"
#include "model/host.h"
#include "model/vm.h"
#include "util/json.h"

struct refusal {
    int vm_id;
    int created;   /* The VM's STIME. */
    int history;   /* How many history records it had. */
    int lcm_state; /* The kind of boot. */
    gint64 time;   /* In microseconds, by the refuser's clock.  It tells two refusals apart. */
    enum refusal_cause cause;
    char *device;      /* Or NULL. */
    char *detail;      /* For operators. */
    bool awaits_repin; /* It is not logged or counted unless re-pinning leaves the VM as it is. */
    json_t *failed_ports; /* The keys of the ports whose switch failed a change from the host. */

    /* Only in a document. */
    int id; /* Or -1. */
    int host_id;
    gint64 ended;   /* When oned took the boot for failed, in seconds. */
    int retries;    /* Since a person last started the VM. */
    gint64 retried; /* When this refusal was last retried, in seconds; or 0. */
};
typedef struct refusal refusal_t;

/* Of the boot that 'vm' is in.  NULL if a failure of it would not leave the VM at rest. */
struct refusal *refusal_new(const struct vm *vm, enum refusal_cause cause, const char *device,
                            const char *detail);
void refusal_free(void *refusal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(refusal_t, refusal_free)

json_t *refusal_to_json(const struct refusal *refusal);

/* NULL if it is malformed, or names a cause that this release does not know. */
struct refusal *refusal_from_json(const json_t *json);

/* Its device and its detail, for operators. */
char *refusal_describe(const struct refusal *refusal);

struct refusal *refusals_find(const GPtrArray *refusals, int vm_id);

/* That of a VM which is still on the host, and for which NVLink failed there; or NULL. */
const struct refusal *refusals_find_for_nvlink(const GPtrArray *refusals, const struct host *host);

/* Whether oned shows the VM where the failure of that very boot leaves it. */
bool refusal_matches(const struct refusal *refusal, const struct vm *vm);

/* The same for a document, and no boot has failed since. */
bool refusal_stands(const struct refusal *refusal, const struct vm *vm);

/* Whether the VM is still to be started again, once the cause has passed. */
bool refusal_awaits_retry(const struct refusal *refusal, int max_retries);

/* When the VM's last boot or run ended, in seconds; or 0. */
gint64 refusal_end_of(const struct vm *vm);

/* Whether it is in one of the states that only a failed boot leads to. */
bool refusal_is_failure_state(const struct vm *vm);

/* Digests of what oned says, by which the daemon tells what has changed.  They cover each object's
 * whole text but for a few members that are known not to matter, so a new attribute counts too. */
#pragma once

#include "one/client.h"

struct one_digests {
    GHashTable *by_host; /* By id, a GChecksum of the host and the VMs on it. */
    GChecksum *shared;   /* What any host's desired state may rest on, such as the tenants. */
    GChecksum *whole;    /* All of that, and the rest: other VMs, leases and rights. */
};
typedef struct one_digests one_digests_t;

/* NULL if anything cannot be read. */
struct one_digests *one_read_digests(struct one *one);
void one_digests_free(struct one_digests *digests);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(one_digests_t, one_digests_free)

/* Empty for a host that oned did not list. */
const char *one_digest_of_host(const struct one_digests *digests, int host_id);

/* What a domain's controller last said to any program on this machine, for those that must not wait
 * for it. */
#pragma once

#include "model/tenant.h"
#include "model/wiring.h"
#include "planes/nvl72/nmxc.h"

#define NVL_DEFAULT_IS_THERE                                                                       \
    "NVLink domain %s has its default partition, which isolates nobody; remove that with 'onefabric fabric enforce %s'"

json_t *nvl_partition_ids(const struct nmxc_state *state);

/* One of 'state' and 'error' is NULL.  The second also stores the record. */
json_t *nvl_seen_new(const struct nvl_domain *domain, const struct nmxc_state *state,
                     const GError *error);
void nvl_note_seen(const struct nvl_domain *domain, const struct nmxc_state *state,
                   const GError *error);

/* NULL if there is no record, or if it is older than 'seconds'. */
json_t *nvl_last_seen(const struct nvl_domain *domain, int seconds);

/* The second also fails if no VM could have started in the domain.  'seen' may be NULL. */
bool nvl_seen_answered(const json_t *seen, const struct nvl_domain *domain, GError **error);
bool nvl_seen_in_service(const json_t *seen, const struct nvl_domain *domain, GError **error);

/* A static text on why a new VM should not get this GPU, or NULL. */
const char *nvl_seen_flaw(const json_t *seen, const struct wire *wire);

/* Whether the tenant has its partition there, or could get it once the default one has gone.
 * 'seen' may be NULL. */
bool nvl_seen_has_room(const json_t *seen, const struct tenant *tenant);

/* The set of their keys; NULL if the domain did not answer. */
GHashTable *nvl_seen_healthy_gpus(const json_t *seen);

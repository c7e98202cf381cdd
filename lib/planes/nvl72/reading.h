/* Finding a GPU's domain, and reading what its controller lists. */
#pragma once

#include "model/host.h"
#include "planes/nvl72/nmxc.h"
#include "util/settings.h"

/* The row is a GPU's, and has a key.  The domain may have a problem. */
const struct nvl_domain *nvl_domain_of(const struct settings *settings, const struct wire *wire,
                                       GError **error);

bool wire_is_in_domain(const struct wire *wire, const struct nvl_domain *domain);

/* Each registered domain that one of 'hosts' has a GPU in. */
GPtrArray *nvl_domains_of_hosts(const struct settings *settings, const GPtrArray *hosts);

/* Whether the list of GPUs has it in another partition than the list of partitions has. */
bool nvl_lists_disagree(const struct nmxc_state *state, const struct nmxc_gpu *gpu);

/* Reads again if a change came between the two lists. */
struct nmxc_state *nvl_read(struct nmxc *nmxc, GError **error);

/* One domain's answer. */
struct nvl_reading {
    char *name;
    struct nmxc_state *state; /* NULL if there is an error. */
    GError *error;
};

typedef struct nvl_reading nvl_reading_t;

void nvl_reading_free(void *reading);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nvl_reading_t, nvl_reading_free)

/* Fails with its error, as one that leaves the domain unknown. */
bool nvl_check_read(const struct nvl_reading *reading, GError **error);

/* Asks them side by side, and returns a struct nvl_reading for each, in their order. */
GPtrArray *nvl_read_domains(const GPtrArray *domains, int seconds);
struct nvl_reading *nvl_read_domain(const struct nvl_domain *domain, int seconds);

/* For each domain, a record of last_seen.h.  Those whose record is older than 'age' are asked. */
GPtrArray *nvl_recently_seen(const GPtrArray *domains, int age, int seconds);

/* How long a command waits for a domain that it only reads. */
int nvl_reading_seconds(const struct settings *settings);

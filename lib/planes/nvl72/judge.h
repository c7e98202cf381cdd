/* What is to become of one GPU, by what its domain's controller lists.  No I/O. */
#pragma once

#include "model/plane.h"
#include "planes/nvl72/nmxc.h"

struct nvl_view {
    const struct nvl_domain *domain;
    const GPtrArray *tenants;
    struct nmxc_state *state;
};

/* In the order in which they are made. */
enum nvl_action {
    NVL_NOTHING,
    NVL_LEAVE,
    NVL_CREATE, /* Join a partition that is not there yet. */
    NVL_JOIN,
};

/* The next write that a GPU needs. */
struct nvl_step {
    enum nvl_action action;
    int partition_id;
};

struct nvl_judgement {
    struct nvl_step step;
    bool settled; /* It is in the partition that is wanted, or in none if none is. */
};

/* Fills in 'finding', which is new. */
struct nvl_judgement nvl_judge(const struct nvl_view *view, const struct target *target,
                               const struct want *want, struct finding *finding);

/* The partition that the GPU is to be in, or 0. */
int nvl_wanted_partition(const struct want *want);

/* Whether onefabric has made or adopted it.  Its tenant may be gone. */
bool nvl_is_ours(const struct nvl_view *view, const struct nmxc_partition *partition);

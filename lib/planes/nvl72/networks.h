/* What a tenant gets on NVLink: a partition, with the same id in every domain. */
#pragma once

#include "model/network.h"
#include "planes/nvl72/nmxc.h"

#define NVL72_PLANE "nvl72"

/* In a set of used numbers, an id's value is whether its partition is of onefabric's making. */
#define PARTITION_SPACE "partition"

extern const struct network_kind nvlink_network;

/* 0 without one.  In its document that is ONEFABRIC_NVLINK_PARTITION. */
int tenant_partition(const struct tenant *tenant);
void tenant_set_partition(struct tenant *tenant, int id);

/* What its partition may use in each domain: ONEFABRIC_NVLINK_MULTICAST. */
int tenant_multicast_groups(const struct tenant *tenant);
void tenant_set_multicast_groups(struct tenant *tenant, int groups);

/* "onefabric-1001": the name of each partition that onefabric creates. */
char *nvl_partition_name(int id);
bool nvl_has_our_name(const struct nmxc_partition *partition);

/* A partition cannot be renamed, so the tenant's document has a mark of each that it has adopted.
 */
char *nvl_partition_mark(const struct nvl_domain *domain, const struct nmxc_partition *partition);
void tenant_adopt_partition(struct tenant *tenant, const char *mark);

/* The tenant whose partition it is, or NULL.  The id alone does not say, since anybody who can
 * reach the controller can make a partition with it. */
const struct tenant *tenants_find_partition(const GPtrArray *tenants,
                                            const struct nvl_domain *domain,
                                            const struct nmxc_partition *partition);

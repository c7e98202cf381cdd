/* The cloud as Aviz ONES's Fabric Manager shows it.  Tenants are the same in each of its "fabrics",
 * which are our InfiniBand fabrics and one for Ethernet. */
#pragma once

#include "call.h"

/* ONES's API has just these networks, whatever other planes there are. */
#define ONES_EAST_WEST "east-west"
#define ONES_INFINIBAND "infiniband"
#define ONES_NORTH_SOUTH "north-south"

json_t *ones_list_fabrics(const struct settings *settings);

/* Of the fabric that the request names. */
const char *ones_fabric_name(const struct call *call);
bool ones_is_ethernet(const struct call *call);

/* The overview, if that fabric exists. */
json_t *ones_overview(const struct call *call, GError **error);

/* The host's ports that stand for its GPUs in that fabric, in the order of gpuIds. */
json_t *ones_rails(const struct call *call, const json_t *host);

/* One of the overview's tenants as ONES has it.  Without an overview it has no servers. */
json_t *ones_describe_tenant(const json_t *tenant, const char *fabric, const json_t *overview);

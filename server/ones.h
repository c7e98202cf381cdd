/* The routes of Aviz ONES's Fabric Manager.  Tenants are the same in each of its "fabrics", which
 * are our InfiniBand fabrics and one for Ethernet. */
#pragma once

#include "server.h"

/* ones_reads.c */
handler_fn ones_login, ones_refresh, ones_logout, ones_fabrics, ones_tenants, ones_tenant;
handler_fn ones_inventory_ports, ones_inventory_hosts, ones_inventory_sync, ones_available;

/* ones_changes.c */
handler_fn ones_add_fabric, ones_validate, ones_create, ones_delete, ones_servers, ones_ports,
    ones_operation;

/* The picture, if the request names a fabric that exists. */
json_t *ones_open(const struct call *call, GError **error);

/* The host's ports that stand for its GPUs in the request's fabric, in the order of gpuIds. */
json_t *ones_rails(const struct call *call, const json_t *host);

/* One of the picture's tenants as ONES has it.  Without a picture it has no servers. */
json_t *ones_describe_tenant(const json_t *tenant, const char *fabric, const json_t *picture);

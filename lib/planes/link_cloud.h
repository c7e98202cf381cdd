/* Where the links are, and who has them. */
#pragma once

#include "model/host.h"
#include "model/link_health.h"
#include "one/client.h"

struct link_cloud {
    GPtrArray *hosts; /* All of the cloud's. */
    GPtrArray *vms;
    GPtrArray *vnets; /* With their leases: those of the VMs that have devices. */
    GPtrArray *tenants;
    GPtrArray *maintenance;

    GHashTable *vms_by_id;
    GHashTable *hosts_by_leaf; /* Arrays of struct host. */
};
typedef struct link_cloud link_cloud_t;

/* Asks oned for all five.  'cloud' is to be cleared even after a failure. */
bool link_cloud_read(struct one *one, struct link_cloud *cloud, GError **error);
void link_cloud_clear(struct link_cloud *cloud);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(link_cloud_t, link_cloud_clear)

/* Gives the link its host, its rail and its holder. */
void link_cloud_place(const struct link_cloud *cloud, const struct host *host,
                      const struct wire *wire, struct link_health *link);

/* Notes whether an uplink is in maintenance. */
void link_cloud_place_uplink(const struct link_cloud *cloud, struct link_health *link);

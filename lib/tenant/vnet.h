/* A tenant's vNet.  Each of these can be repeated after it was cut short.
 *
 * OpenNebula's default VDC lets every group use every vNet but a reservation.  So the vNet that we
 * make is a reservation from a parent, which then serves nobody. */
#pragma once

#include "model/tenant.h"
#include "one/client.h"
#include "util/settings.h"

/* Makes it if it is ours to make, noting its id in the tenant's document, and gives it the
 * tenant's VNI, tag and owner.  One of ours that is no reservation becomes the parent of a new one;
 * the VMs on it stay as they are. */
bool vnet_provide(const struct settings *settings, struct one *one, struct tenant *tenant,
                  GError **error);

/* Deletes it and its parent if we made them, and else takes back the VNI that we gave it. */
bool vnet_withdraw(struct one *one, const struct tenant *tenant, GError **error);

/* Fails if a VM has a lease in it, or if something else would keep it from being deleted. */
bool vnet_check_unused(struct one *one, const struct tenant *tenant, GError **error);

/* Whether a reservation of ours has yet to get its name. */
bool vnet_is_unfinished(const struct vnet *vnet);

/* Whether what joins a NIC to a vNet that we made has the tenant's tag, and no other. */
bool vnet_is_tagged_for(const struct bridging *bridging, const struct tenant *tenant);

/* A parent is closed if it has nothing of its child's network, or gives nobody a new NIC. */
bool vnet_parent_leads_nowhere(const struct vnet *parent, const struct vnet *child);
bool vnet_parent_is_closed(const struct vnet *parent, const struct vnet *child);

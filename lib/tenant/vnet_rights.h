/* Who may use a vNet that we made: its tenant, and the accounts that may read the whole cloud.
 * Nobody but an administrator may change it.  Private to lib/tenant. */
#pragma once

#include "model/tenant.h"
#include "one/client.h"

/* What vnet_rights_set() would correct, or NULL.  'rules' are from one_read_acl(). */
char *vnet_rights_fault(const struct vnet *vnet, const struct tenant *tenant, const GArray *rules);

/* The id of a rule of the operator's that lets others in, together with other objects; or -1. */
int vnet_rights_wider_rule(const struct vnet *vnet, const struct tenant *tenant,
                           const GArray *rules);

bool vnet_rights_set(struct one *one, const struct vnet *vnet, const struct tenant *tenant,
                     GError **error);

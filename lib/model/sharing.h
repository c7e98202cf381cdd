/* The functions of a NIC share its firmware, so they all go to one tenant. */
#pragma once

#include "model/situation.h"

/* Whether the NIC's other functions let this one go to a VM of 'tenant' that does not yet run with
 * it.  Its errors are as those of entitlement.h.  Private to desired_state(). */
bool sharing_check(const struct situation *at, const struct tenant *tenant, GError **error);

/* Whether that function is held by, or assigned to, one tenant, and another function of its NIC by
 * or to another. */
bool sharing_is_shared(const struct snapshot *snapshot, pci_address_t address);

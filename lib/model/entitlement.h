/* Whether a device's VM, which there must be, may have it.  The VM's owner reads the errors, so
 * they name no other tenant.  ERROR_FAILED is a refusal, and ERROR_UNKNOWN something that could not
 * be read.  Private to desired_state(). */
#pragma once

#include "model/situation.h"

/* Whether no other VM or domain has it, and oned has booked it for this one. */
bool entitlement_check_sole_holder(const struct situation *at, GError **error);

/* Whether it is not assigned to another tenant than 'tenant'; with NULL, to another owner's. */
bool entitlement_check_assignment(const struct situation *at, const struct tenant *tenant,
                                  GError **error);

/* The tenant whose network the NIC may join now, or NULL. */
const struct tenant *entitlement_of_nic(const struct situation *at, GError **error);

bool entitlement_check_gpu(const struct situation *at, GError **error);

/* Fails if the VM is new to the device, which another tenant has left uncleaned, or which is being
 * cleaned.  'tenant' is the VM's, or NULL. */
bool entitlement_check_cleaned(const struct situation *at, const struct tenant *tenant,
                               GError **error);

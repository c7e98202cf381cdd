/* Keeping a VM that runs in one tenant.  A VM joins all its devices, so two tenants' networks on
 * one VM are a path between them. */
#pragma once

#include "model/snapshot.h"

/* Whether the port at 'address' may join 'tenant', given what the VM's other ports have. */
bool membership_check_join(const struct snapshot *snapshot, const struct vm *vm,
                           pci_address_t address, const struct tenant *tenant, GError **error);

/* Whether a port may stay in the network of its 'grant'.  Where the VM's ports are in several, only
 * those of the 'entitled' tenant, which may be NULL, stay. */
bool membership_check_stay(const struct snapshot *snapshot, const struct vm *vm,
                           const struct grant *grant, const struct tenant *entitled,
                           GError **error);

/* Whether the VM's virtual NICs agree with its ports and with each other. */
bool membership_check_nics(const struct snapshot *snapshot, const struct vm *vm, GError **error);

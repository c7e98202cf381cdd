/* The wiring row of an InfiniBand port. */
#pragma once

#include "model/wiring.h"
#include "planes/infiniband/guid.h"

extern const struct port_role infiniband_role;

/* 0 unless it is an InfiniBand row with a valid one. */
guid_t wire_guid(const struct wire *wire);

/* Checks the values of one device, either of which may be NULL. */
struct wire *wire_new_infiniband(pci_address_t address, const char *guid, const char *peer);

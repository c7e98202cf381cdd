/* Which boards the Service VM appliance can serve, and which devices it is given.  No I/O. */
#pragma once

#include "planes/nvswitch/sysfs.h"

#define APPLIANCE_SWITCH_IDS "10de:22a3"

/* The struct pci_device that are in 'ids' ("10de:22a3 ..."), or those of the bridge, by address.
 * They point into 'inventory'.  If there is none, the error says what board this is. */
GPtrArray *appliance_find_switches(const struct inventory *inventory, const char *ids,
                                   GError **error);

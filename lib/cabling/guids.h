/* The hosts' InfiniBand ports, from their sysfs and the fabric's live inventory. */
#pragma once

#include "util/json.h"
#include "util/settings.h"

/* A row {"host", "pci_address", "guid", "peer", "status", "detail"} for each port that is wired or
 * that a host shows, with a status as in cabling_discover(). */
json_t *cabling_discover_guids(const struct settings *settings, const GPtrArray *hosts);

/* The cabling as the leaves hear it by LLDP.  A tenant can send anything, so it is only a proposal.
 */
#pragma once

#include "util/json.h"
#include "util/settings.h"

/* A row {"host", "pci_address", "nic_ip", "leaf_ip", "leaf_port", "status", "detail"} for each port
 * of 'leaves' (addresses) that is wired or where one of 'hosts' is heard.  The status is ok, new,
 * miscabled, silent or unknown. */
json_t *cabling_discover(const struct settings *settings, const GPtrArray *hosts,
                         const GPtrArray *leaves);

/* How OpenNebula's network driver joins a NIC to the host's network.  A vNet, an address range and
 * a NIC each have these attributes. */
#pragma once

#include "util/error.h"

#define VLAN_MAX 4094

/* Each is as it was written, or NULL. */
struct bridging {
    char *driver;
    char *phydev;
    char *bridge;
    char *tag;
    char *tagged;     /* VLAN_TAGGED_ID */
    char *other_tags; /* CVLANS, OUTER_VLAN_ID, and an IP_LINK_CONF that sets an id. */
};

void bridging_clear(struct bridging *bridging);

/* What 'over' sets, and the rest from 'base'.  The result borrows their texts. */
struct bridging bridging_merge(const struct bridging *base, const struct bridging *over);

/* Whether it bridges its PHYDEV as it is, so that a guest can send any tag. */
bool bridging_passes_all_tags(const struct bridging *bridging);

/* The VLANs (int) that it reaches through the host's interface 'trunk', which is empty if it is not
 * known.  One that names no interface may be on that one. */
GArray *bridging_vlans(const struct bridging *bridging, const char *trunk);

/* "802.1Q on eth0, tag 100" */
char *bridging_describe(const struct bridging *bridging);

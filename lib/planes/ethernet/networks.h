/* What a tenant gets on the leaves: a VRF with its VNI east-west, and a VLAN north-south. */
#pragma once

#include "model/network.h"

#define ETHERNET_PLANE "ethernet"

/* Spaces of numbers.  A VRF's VNI and a VLAN's are from one. */
#define VNI_SPACE "vni"
#define VLAN_SPACE "vlan"

extern const struct network_kind east_west_network;
extern const struct network_kind north_south_network;

/* Each is 0 for a tenant without that network. */
int tenant_vni(const struct tenant *tenant);
int tenant_vlan(const struct tenant *tenant);
int tenant_l2vni(const struct tenant *tenant);
void tenant_set_vlan(struct tenant *tenant, int vlan, int l2vni);

/* The names of the operator's VRFs that it has adopted; none if 'tenant' is NULL. */
char **tenant_vrfs(const struct tenant *tenant);
bool tenant_has_vrf(const struct tenant *tenant, const char *name);

/* 'names' has spaces between them, or is NULL. */
void tenant_set_vrfs(struct tenant *tenant, const char *names);

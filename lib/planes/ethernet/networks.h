/* What a tenant gets on the leaves: a VRF with its VNI east-west, and a VLAN north-south. */
#pragma once

#include "model/network.h"

/* Spaces of numbers.  A VRF's VNI and a VLAN's are from one. */
#define VNI_SPACE "vni"
#define VLAN_SPACE "vlan"

extern const struct network_kind east_west_network;
extern const struct network_kind north_south_network;

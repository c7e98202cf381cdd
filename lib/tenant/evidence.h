/* What the leaves and oned say about one VNI.  Private to lib/tenant. */
#pragma once

#include "model/host.h"
#include "one/client.h"
#include "util/settings.h"

struct evidence {
    int vni;
    GPtrArray *vrfs; /* char: its VRFs' names, but for our own. */
    char *obstacle;  /* What is wrong with one of them. */
    int wired_ports;
    int other_interfaces;
    GHashTable *users; /* The ids of all who own its vNets, or a VM on them or on its ports. */
    bool
        vouched_for; /* By a vNet of oneadmin's or by a VM on its ports: what no tenant can type. */
    int vnet_id;     /* Or -1. */
};

/* A struct evidence for each VNI of a VRF on a wired leaf, in ascending order. */
GPtrArray *evidence_gather(const struct settings *settings, struct one *one, GError **error);

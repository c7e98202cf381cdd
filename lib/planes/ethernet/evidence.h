/* What the leaves and oned say about one VNI. */
#pragma once

#include "model/host.h"
#include "one/client.h"
#include "util/settings.h"

struct possession {
    int id;
    int uid;
    int gid;
};

struct evidence {
    int vni;
    GPtrArray *vrfs; /* char: its VRFs' names, but for our own. */
    char *obstacle;  /* What is wrong with one of them. */
    int wired_ports;
    int other_interfaces;
    GHashTable *users; /* The ids of all who own its vNets, or a VM on them or on its ports. */
    GArray *vms;       /* struct possession: those VMs, but for oneadmin's. */
    GArray *vnets;     /* struct possession: those vNets. */
    bool in_use;       /* A user's VM runs on one of its ports.  All else a tenant can type. */
    char *unread;      /* Why one of those VMs or vNets could not be read. */
};

/* A struct evidence for each VNI of a VRF on a wired leaf, in ascending order. */
GPtrArray *evidence_gather(const struct settings *settings, struct one *one, GError **error);

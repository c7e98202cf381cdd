/* A virtual network, as oned describes it. */
#pragma once

#include "util/error.h"

#define VNI_MAX 16777214
#define VLAN_MAX 4094

struct vnet {
    int id;
    char *name;
    int uid;
    char *vni;         /* SPX_VNI as written, or NULL. */
    bool busy;         /* It is neither ready nor in error. */
    int vlan;          /* VLAN_ID, or 0. */
    int made_for;      /* The tenant's id that it claims, or -1. */
    GArray *lease_vms; /* int */
    char *unreadable;
};
typedef struct vnet vnet_t;

struct vnet *vnet_new(int id);
void vnet_free(void *vnet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(vnet_t, vnet_free)

/* Reads the vNet's SPX_VNI, which must be set. */
bool vnet_vni(const struct vnet *vnet, int *vni, GError **error);
struct vnet *vnets_find(const GPtrArray *vnets, int id);

/* A virtual network, as oned describes it. */
#pragma once

#include "model/bridging.h"

#define VNI_MAX 16777214

/* Addresses that follow each other in one range. */
struct address_run {
    int range_id;
    guint64 first_mac;
    int size;
};

/* A part of a vNet whose attributes a NIC gets in place of the vNet's own. */
struct vnet_override {
    char *name; /* "address range 0", "attribute DNS" */
    struct bridging bridging;
};

struct vnet {
    int id;
    char *name;
    int uid;
    int gid;
    int permissions;  /* As for chmod. */
    int lock;         /* Its level, or 0. */
    int parent_id;    /* Of a reservation; else -1. */
    int successor_id; /* The reservation that we made of it, or -1. */
    char *vni;        /* SPX_VNI as written, or NULL. */
    bool busy;        /* It is neither ready nor in error. */
    int vlan;         /* VLAN_ID, or 0. */
    int made_for;     /* The tenant's id that it claims, or -1. */
    gint64 addresses; /* In all its ranges. */
    struct bridging bridging;
    GPtrArray *overrides; /* struct vnet_override */
    GArray *lease_vms;    /* int */
    GArray *free_runs;    /* struct address_run; only of a vNet from the pool. */
    char *unreadable;
};
typedef struct vnet vnet_t;

/* A VM's NIC that has a network driver. */
struct nic {
    int vm_id;
    int uid;
    int gid;
    int host_id; /* Or -1. */
    char *host_name;
    bool connected; /* Its VM runs, or may. */
    int id;
    int vnet_id; /* Or -1. */
    struct bridging bridging;
    char *unreadable; /* Why the VM's NICs are unknown; it then stands for all of them. */
};

struct vnet *vnet_new(int id);
void vnet_free(void *vnet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(vnet_t, vnet_free)

void nic_free(void *nic);

/* Reads the vNet's SPX_VNI, which must be set. */
bool vnet_vni(const struct vnet *vnet, int *vni, GError **error);
struct vnet *vnets_find(const GPtrArray *vnets, int id);

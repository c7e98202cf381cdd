/* Tenants, and which of them a VM belongs to. */
#pragma once

#include "model/vm.h"

#define VNI_MAX 16777214

struct tenant {
    int id; /* Of its document. */
    char *name;
    int uid; /* One of these two is -1. */
    int gid;
    int vni;
    int vnet_id;
    char **vrfs; /* The names of the operator's VRFs that it has adopted, or NULL. */
};

struct vnet {
    int id;
    char *name;
    int uid;
    char *vni;         /* SPX_VNI as written, or NULL. */
    GArray *lease_vms; /* int */
    char *unreadable;
};
typedef struct vnet vnet_t;

void tenant_free(void *tenant);
bool tenant_has_vrf(const struct tenant *tenant, const char *name);

struct vnet *vnet_new(int id);
void vnet_free(void *vnet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(vnet_t, vnet_free)

/* Reads the vNet's SPX_VNI, which must be set. */
bool vnet_vni(const struct vnet *vnet, int *vni, GError **error);
struct vnet *vnets_find(const GPtrArray *vnets, int id);
const struct tenant *tenants_find_vni(const GPtrArray *tenants, int vni);

/* The tenant in whose network the VM's ports belong.  SPX_VNI on a vNet where the VM has a lease
 * selects one, which must be the owner's or the group's; else their only tenant is used.
 * ERROR_FAILED is a refusal, ERROR_UNKNOWN a vNet that could not be read. */
const struct tenant *tenant_of_vm(const struct vm *vm, const GPtrArray *vnets,
                                  const GPtrArray *tenants, GError **error);

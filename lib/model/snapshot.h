/* All that the desired state of one host rests on. */
#pragma once

#include "model/facts.h"
#include "model/host.h"
#include "model/maintenance.h"
#include "model/tenant.h"

struct snapshot {
    struct host *host;
    struct facts *facts;
    GPtrArray *vms;     /* struct vm: each that oned or libvirt ties to the host, if it exists. */
    GPtrArray *vnets;   /* struct vnet: those of the VMs that hold a wired NIC. */
    GPtrArray *tenants; /* struct tenant */
    GPtrArray *maintenance; /* struct maintenance */
};
typedef struct snapshot snapshot_t;

/* Takes 'host' and 'facts', and references to the arrays. */
struct snapshot *snapshot_new(struct host *host, struct facts *facts, GPtrArray *tenants,
                              GPtrArray *maintenance);
void snapshot_free(struct snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(snapshot_t, snapshot_free)

const struct vm *snapshot_vm(const struct snapshot *snapshot, int id);

/* Whether the VM's own PCI entries put it on this device of this host. */
bool snapshot_vm_claims(const struct snapshot *snapshot, const struct vm *vm,
                        pci_address_t address);

#include "model/snapshot.h"

#include "util/each.h"

struct snapshot *
snapshot_new(struct host *host, struct facts *facts, GPtrArray *tenants, GPtrArray *maintenance)
{
    struct snapshot *snapshot = g_new(struct snapshot, 1);

    *snapshot = (struct snapshot){
        .host = host,
        .facts = facts,
        .vms = g_ptr_array_new_with_free_func(vm_free),
        .vnets = g_ptr_array_new_with_free_func(vnet_free),
        .tenants = g_ptr_array_ref(tenants),
        .maintenance = g_ptr_array_ref(maintenance),
    };
    return snapshot;
}

void
snapshot_free(struct snapshot *snapshot)
{
    if (snapshot) {
        host_free(snapshot->host);
        facts_free(snapshot->facts);
        g_ptr_array_unref(snapshot->vms);
        g_ptr_array_unref(snapshot->vnets);
        g_ptr_array_unref(snapshot->tenants);
        g_ptr_array_unref(snapshot->maintenance);
        g_free(snapshot);
    }
}

const struct vm *
snapshot_vm(const struct snapshot *snapshot, int id)
{
    FOR_EACH (struct vm, vm, snapshot->vms) {
        if (vm->id == id) {
            return vm;
        }
    }
    return NULL;
}

bool
snapshot_vm_claims(const struct snapshot *snapshot, const struct vm *vm, pci_address_t address)
{
    return vm->host_id == snapshot->host->id && vm_phase(vm) != PHASE_UNPLACED &&
           vm_find_device(vm, address);
}

#include "one/snapshot.h"

#include "one/objects.h"
#include "util/each.h"

static bool
add_vm(struct one *one, struct snapshot *snapshot, int id, GError **error)
{
    if (id < 0 || snapshot_vm(snapshot, id)) {
        return true;
    }

    g_autoptr(GError) cause = NULL;
    struct vm *vm = one_read_vm(one, id, &cause);

    if (error_is(cause, ERROR_RETRY)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (!vm && !error_is(cause, ERROR_NOT_FOUND)) {
        vm = vm_new(id);
        vm->unreadable = g_strdup(cause->message);
    }
    if (vm) {
        g_ptr_array_add(snapshot->vms, vm);
    }
    return true;
}

bool
one_complete_snapshot(struct one *one, struct snapshot *snapshot, int extra_vm_id, GError **error)
{
    bool ok = add_vm(one, snapshot, extra_vm_id, error);

    FOR_EACH_VALUE (int, id, snapshot->host->vm_ids) {
        ok = ok && add_vm(one, snapshot, *id, error);
    }
    FOR_EACH_VALUE (struct host_device, device, snapshot->host->devices) {
        ok = ok && add_vm(one, snapshot, device->vm_id, error);
    }
    FOR_EACH (struct domain, domain, snapshot->facts->domains) {
        ok = ok && add_vm(one, snapshot, domain->vm_id, error);
    }
    FOR_EACH (struct grant, grant, snapshot->facts->grants) {
        ok = ok && add_vm(one, snapshot, grant->vm_id, error);
    }
    FOR_EACH (struct vm, vm, snapshot->vms) {
        FOR_EACH_VALUE (int, id, vm->vnet_ids) {
            ok = ok && (!vm->devices->len || one_add_vnet(one, snapshot->vnets, *id, error));
        }
    }
    return ok;
}

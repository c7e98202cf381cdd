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

/* All that oned or the host names, with repeats and with -1 for none. */
static GArray *
list_vm_ids(const struct snapshot *snapshot, int extra_vm_id)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int));

    g_array_append_val(ids, extra_vm_id);
    FOR_EACH_VALUE (int, id, snapshot->host->vm_ids) {
        g_array_append_val(ids, *id);
    }
    FOR_EACH_VALUE (struct host_device, device, snapshot->host->devices) {
        g_array_append_val(ids, device->vm_id);
    }
    FOR_EACH (struct domain, domain, snapshot->facts->domains) {
        g_array_append_val(ids, domain->vm_id);
    }
    FOR_EACH (struct grant, grant, snapshot->facts->grants) {
        g_array_append_val(ids, grant->vm_id);
    }
    return ids;
}

bool
one_complete_snapshot(struct one *one, struct snapshot *snapshot, int extra_vm_id, GError **error)
{
    g_autoptr(GArray) vm_ids = list_vm_ids(snapshot, extra_vm_id);

    FOR_EACH_VALUE (int, id, vm_ids) {
        if (!add_vm(one, snapshot, *id, error)) {
            return false;
        }
    }
    FOR_EACH (struct vm, vm, snapshot->vms) {
        if (!vm->devices->len) {
            continue;
        }
        FOR_EACH_VALUE (int, id, vm->vnet_ids) {
            if (!one_add_vnet(one, snapshot->vnets, *id, error)) {
                return false;
            }
        }
    }
    return true;
}

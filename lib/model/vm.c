#include "model/vm.h"

#include "util/each.h"

static void
stay_free(void *stay)
{
    g_free(((struct vm_stay *)stay)->host_name);
    g_free(stay);
}

static void
claim_free(void *pointer)
{
    struct vm_claim *claim = pointer;

    g_free(claim->name);
    g_free(claim->value);
    g_free(claim);
}

struct vm *
vm_new(int id)
{
    struct vm *vm = g_new0(struct vm, 1);

    vm->id = id;
    vm->uid = vm->gid = vm->host_id = -1;
    vm->devices = g_array_new(FALSE, FALSE, sizeof(struct vm_device));
    vm->vnet_ids = g_array_new(FALSE, FALSE, sizeof(int));
    vm->leases = g_array_new(FALSE, FALSE, sizeof(struct vm_lease));
    vm->history = g_ptr_array_new_with_free_func(stay_free);
    vm->claims = g_ptr_array_new_with_free_func(claim_free);
    vm->requests = requests_new();
    return vm;
}

void
vm_free(void *pointer)
{
    struct vm *vm = pointer;

    if (vm) {
        g_free(vm->name);
        g_free(vm->unreadable);
        g_free(vm->job);
        g_free(vm->job_size);
        g_array_unref(vm->devices);
        g_array_unref(vm->vnet_ids);
        g_array_unref(vm->leases);
        g_ptr_array_unref(vm->history);
        g_ptr_array_unref(vm->claims);
        g_ptr_array_unref(vm->requests);
        g_clear_pointer(&vm->context, g_hash_table_unref);
        g_free(vm);
    }
}

static enum vm_phase
active_phase(int lcm_state)
{
    switch (lcm_state) {
    case LCM_BOOT:
    case LCM_BOOT_UNKNOWN:
    case LCM_BOOT_POWEROFF:
    case LCM_BOOT_SUSPENDED:
    case LCM_BOOT_STOPPED:
    case LCM_BOOT_UNDEPLOY:
    case LCM_BOOT_MIGRATE:
        return PHASE_BOOTING;
    case LCM_RUNNING:
        return PHASE_RUNNING;
    case LCM_HOTPLUG_NIC:
        return PHASE_HOT_PLUG;
    case LCM_SAVE_STOP:
    case LCM_SAVE_SUSPEND:
    case LCM_EPILOG_STOP:
    case LCM_EPILOG:
    case LCM_EPILOG_UNDEPLOY:
    case LCM_SHUTDOWN:
    case LCM_SHUTDOWN_POWEROFF:
    case LCM_SHUTDOWN_UNDEPLOY:
    case LCM_CLEANUP_RESUBMIT:
    case LCM_CLEANUP_DELETE:
        return PHASE_STOPPING;
    case LCM_MIGRATE:
    case LCM_SAVE_MIGRATE:
        return PHASE_MOVING;
    case LCM_BOOT_FAILURE:
    case LCM_BOOT_MIGRATE_FAILURE:
    case LCM_BOOT_UNDEPLOY_FAILURE:
    case LCM_BOOT_STOPPED_FAILURE:
        return PHASE_OFF;
    default:
        return PHASE_BUSY;
    }
}

enum vm_phase
vm_phase(const struct vm *vm)
{
    static const int last_known_state = 11;

    if (vm->unreadable || vm->state > last_known_state) {
        return PHASE_BUSY;
    }
    if (vm->state == STATE_ACTIVE) {
        return vm->feigns_running ? PHASE_OFF : active_phase(vm->lcm_state);
    }
    return vm->state == STATE_SUSPENDED || vm->state == STATE_POWEROFF ? PHASE_OFF : PHASE_UNPLACED;
}

bool
vm_was_hot_plugged(const struct vm *vm)
{
    return vm->previous_lcm_state == LCM_HOTPLUG_NIC;
}

int
vm_owner_on_host(const struct vm *vm, int host_id)
{
    return vm && vm->host_id == host_id ? vm->uid : -1;
}

const struct vm_device *
vm_find_device(const struct vm *vm, pci_address_t address)
{
    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        if (device->address == address) {
            return device;
        }
    }
    return NULL;
}

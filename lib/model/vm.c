#include "model/vm.h"

#include "util/each.h"

enum state {
    ACTIVE = 3,
    SUSPENDED = 5,
    POWEROFF = 8
};

enum lcm_state {
    BOOT = 2,
    RUNNING = 3,
    MIGRATE = 4,
    SAVE_STOP = 5,
    SAVE_SUSPEND = 6,
    SAVE_MIGRATE = 7,
    EPILOG_STOP = 10,
    EPILOG = 11,
    SHUTDOWN = 12,
    CLEANUP_RESUBMIT = 15,
    SHUTDOWN_POWEROFF = 18,
    BOOT_UNKNOWN = 19,
    BOOT_POWEROFF = 20,
    BOOT_SUSPENDED = 21,
    BOOT_STOPPED = 22,
    CLEANUP_DELETE = 23,
    HOTPLUG_NIC = 25,
    SHUTDOWN_UNDEPLOY = 29,
    EPILOG_UNDEPLOY = 30,
    BOOT_UNDEPLOY = 32,
    BOOT_MIGRATE = 35,
    BOOT_FAILURE = 36,
    BOOT_MIGRATE_FAILURE = 37,
    BOOT_UNDEPLOY_FAILURE = 47,
    BOOT_STOPPED_FAILURE = 48,
};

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
    vm->history = g_ptr_array_new_with_free_func(stay_free);
    vm->claims = g_ptr_array_new_with_free_func(claim_free);
    return vm;
}

void
vm_free(void *pointer)
{
    struct vm *vm = pointer;

    if (vm) {
        g_free(vm->unreadable);
        g_array_unref(vm->devices);
        g_array_unref(vm->vnet_ids);
        g_ptr_array_unref(vm->history);
        g_ptr_array_unref(vm->claims);
        g_free(vm);
    }
}

static enum vm_phase
active_phase(int lcm_state)
{
    switch (lcm_state) {
    case BOOT:
    case BOOT_UNKNOWN:
    case BOOT_POWEROFF:
    case BOOT_SUSPENDED:
    case BOOT_STOPPED:
    case BOOT_UNDEPLOY:
    case BOOT_MIGRATE:
        return PHASE_BOOTING;
    case RUNNING:
        return PHASE_RUNNING;
    case HOTPLUG_NIC:
        return PHASE_HOT_PLUG;
    case SAVE_STOP:
    case SAVE_SUSPEND:
    case EPILOG_STOP:
    case EPILOG:
    case EPILOG_UNDEPLOY:
    case SHUTDOWN:
    case SHUTDOWN_POWEROFF:
    case SHUTDOWN_UNDEPLOY:
    case CLEANUP_RESUBMIT:
    case CLEANUP_DELETE:
        return PHASE_STOPPING;
    case MIGRATE:
    case SAVE_MIGRATE:
        return PHASE_MOVING;
    case BOOT_FAILURE:
    case BOOT_MIGRATE_FAILURE:
    case BOOT_UNDEPLOY_FAILURE:
    case BOOT_STOPPED_FAILURE:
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
    if (vm->state == ACTIVE) {
        return active_phase(vm->lcm_state);
    }
    return vm->state == SUSPENDED || vm->state == POWEROFF ? PHASE_OFF : PHASE_UNPLACED;
}

bool
vm_was_hot_plugged(const struct vm *vm)
{
    return vm->previous_lcm_state == HOTPLUG_NIC;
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

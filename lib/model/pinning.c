#include "model/pinning.h"

#include "util/each.h"

struct pinning *
pinning_new(int vm_id, int host_id, const GPtrArray *requests)
{
    return g_memdup2(
        &(struct pinning){
            .id = -1, .vm_id = vm_id, .host_id = host_id, .requests = requests_copy(requests)},
        sizeof(struct pinning));
}

void
pinning_free(void *pointer)
{
    struct pinning *pinning = pointer;

    if (pinning) {
        g_ptr_array_unref(pinning->requests);
        g_free(pinning);
    }
}

struct pinning *
pinnings_find(const GPtrArray *pinnings, int vm_id)
{
    FOR_EACH (struct pinning, pinning, pinnings) {
        if (pinning->vm_id == vm_id) {
            return pinning;
        }
    }
    return NULL;
}

bool
pinning_is_met(const struct pinning *pinning, const struct vm *vm)
{
    FOR_EACH (struct request, request, vm->requests) {
        if (!requests_find(pinning->requests, request->address) ||
            request_frees_another(request, vm->requests)) {
            return false;
        }
    }
    return vm->host_id == pinning->host_id && vm->requests->len == pinning->requests->len;
}

bool
pinning_bars_start(const struct pinning *pinning, const struct vm *vm)
{
    if (pinning->step == PINNING_PLANNED) {
        return vm->host_id == pinning->host_id && !pinning_is_met(pinning, vm) &&
               (vm->lcm_state == LCM_BOOT || vm->lcm_state == LCM_BOOT_UNDEPLOY);
    }
    return pinning->step == PINNING_EXCHANGING && vm_phase(vm) == PHASE_BOOTING &&
           !pinning_is_met(pinning, vm);
}

#include "repair/proof_vm.h"

#include "doctor/proof_template.h"
#include "one/objects.h"
#include "one/vms.h"
#include "remote/cleanings.h"
#include "util/each.h"

#define POLL_MS 300

static char *
name_of(const struct node_control *control)
{
    return g_strdup_printf("onefabric-proof-%d", control->host_id);
}

static bool
agent_answers(const struct node_control *control, int vm_id)
{
    g_autofree char *answer = node_run(&control->node, PLACE_GUEST, vm_id, "true", 10, NULL);

    return answer != NULL;
}

static bool
await_agent(const struct node_control *control, int vm_id, GError **error)
{
    deadline_t deadline = deadline_in(control->node.settings->proof_timeout);

    do {
        g_autoptr(vm_t) vm = one_read_vm(control->one, vm_id, error);

        if (!vm) {
            return false;
        }
        if (vm->lcm_state == LCM_RUNNING && agent_answers(control, vm_id)) {
            return true;
        }
        if (vm_phase(vm) <= PHASE_OFF) {
            return fail(error, ERROR_FAILED, "it did not start; see its log, /var/log/one/%d.log",
                        vm_id);
        }
    } while (deadline_pause(deadline, POLL_MS));
    return fail(error, ERROR_UNKNOWN,
                "its guest agent does not answer; the image needs qemu-guest-agent");
}

/* The VMs that were drained, and an earlier proof VM, have left their GPUs to be cleaned. */
static bool
await_clean_gpus(const struct node_control *control, GError **error)
{
    if (!control->node.settings->clean_gpus) {
        return true;
    }

    g_autoptr(host_t) host = one_read_host(control->one, control->host_id, error);
    g_autoptr(GArray) gpus = pci_set_new();

    if (!host) {
        return false;
    }
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (pci_is_gpu(device->id)) {
            pci_set_add(gpus, device->address);
        }
    }
    return cleanings_await(control->node.settings, host->name, gpus, error);
}

int
proof_vm_start(const struct node_control *control, int gpus, GError **error)
{
    g_autofree char *name = name_of(control);
    int template_id = proof_template_find(control->one, control->node.settings, gpus, error);
    int vm_id = -1;

    if (template_id >= 0 && await_clean_gpus(control, error)) {
        vm_id = one_instantiate_on_hold(control->one, template_id, name, "", error);
    }
    if (vm_id >= 0 && one_vm_deploy(control->one, vm_id, control->host_id, error) &&
        await_agent(control, vm_id, error)) {
        return vm_id;
    }
    g_prefix_error(error, "the proof VM: ");
    return -1;
}

bool
proof_vm_remove(const struct node_control *control, GError **error)
{
    g_autofree char *name = name_of(control);
    deadline_t deadline = deadline_in(control->node.settings->drain_timeout);
    int left = -1;

    do {
        g_autoptr(GPtrArray) vms = one_list_vms(control->one, ONEADMIN_UID, error);

        if (!vms) {
            return false;
        }
        left = -1;
        FOR_EACH (struct vm, vm, vms) {
            if (vm->uid == ONEADMIN_UID && g_strcmp0(vm->name, name) == 0) {
                one_vm_try_terminate(control->one, vm);
                left = vm->id;
            }
        }
        if (left < 0) {
            return true;
        }
    } while (deadline_pause(deadline, POLL_MS));
    return fail(error, ERROR_FAILED,
                "the proof VM %d does not end; run 'onevm recover --delete %d'", left, left);
}

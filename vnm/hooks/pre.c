/* The network hook that runs before a VM starts or gets a NIC. */
#include "shim/hook.h"
#include "shim/host.h"

int
main(int argc, char **argv)
{
    static struct hook hook;

    if (argc < 1 || !hook_begin(&hook, argv[0])) {
        return 0;
    }
    /* A virtual NIC must not be of another tenant than the VM's devices. */
    if (hook_plugs_virtual_nic(&hook)) {
        bool has_port = host_has_grant(hook.input.vm_id);

        if (!has_port && !hook_vm_has_pci(&hook, false)) {
            return 0;
        }

        enum answer answer = hook_ask(&hook, "start", NULL);

        return hook_end(&hook, answer, answer == ANSWER_NO || (answer == ANSWER_NONE && has_port));
    }
    /* The gate sees every device of a VM that boots, but nothing of a hot plug. */
    if (hook.has_gate && !hook.input.has_pci && !host_may_run(hook.input.vm_id)) {
        return 0;
    }

    enum answer answer = hook_ask(&hook, "start", NULL);
    bool last_check = hook.input.pci_hot_plug || (hook.input.has_pci && !hook.has_gate);

    return hook_end(&hook, answer, answer == ANSWER_NO || (answer == ANSWER_NONE && last_check));
}

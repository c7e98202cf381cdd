/* The network hook that runs after a VM has started or got a NIC. */
#include "shim/hook.h"

int
main(int argc, char **argv)
{
    static struct hook hook;

    if (argc < 1 || !hook_begin(&hook, argv[0]) || hook_plugs_virtual_nic(&hook) ||
        !hook_vm_has_pci(&hook, true)) {
        return 0;
    }

    /* The gate has just done all of it, and the state hook looks again once the VM runs. */
    if (hook.has_gate && !hook.input.pci_hot_plug) {
        return 0;
    }

    enum answer answer = hook_ask(&hook, "started", NULL);

    /* Failing destroys the domain, which is right only if nothing may have checked it before. */
    bool unchecked = !hook.has_gate && !hook.input.pci_hot_plug && hook_vm_has_pci(&hook, false);

    return hook_end(&hook, answer, answer != ANSWER_YES && unchecked);
}

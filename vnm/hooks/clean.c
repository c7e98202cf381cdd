/* The network hook that runs after a VM has stopped or lost a NIC. */
#include "shim/hook.h"

int
main(int argc, char **argv)
{
    static struct hook hook;

    if (argc < 2 || !hook_begin(&hook, argv[0]) || hook_plugs_virtual_nic(&hook) ||
        !hook_vm_has_pci(&hook, true)) {
        return 0;
    }
    /* In a migration the input names the next host, and only the argument this one.  Failing
     * would mark the stopped VM as RUNNING. */
    return hook_end(&hook, hook_ask(&hook, "stop", argv[1]), false);
}

/* The network hook that runs before a VM starts or gets a NIC. */
#include "shim/hook.h"

int
main(int argc, char **argv)
{
    static struct hook hook;

    if (argc < 1 || !hook_begin_here(&hook, argv[0])) {
        return 0;
    }
    return hook_pre(&hook);
}

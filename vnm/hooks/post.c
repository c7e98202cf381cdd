/* The network hook that runs after a VM has started or got a NIC. */
#include "shim/hook.h"

int
main(int argc, char **argv)
{
    static struct hook hook;

    if (argc < 1 || !hook_begin_here(&hook, argv[0])) {
        return 0;
    }
    return hook_post(&hook);
}

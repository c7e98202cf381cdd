/* The network hook that runs after a VM has stopped or lost a NIC. */
#include "shim/hook.h"

int
main(int argc, char **argv)
{
    static struct hook hook;

    if (argc < 2 || !hook_begin_here(&hook, argv[0])) {
        return 0;
    }
    /* In a migration the input names the next host, and only the argument this one. */
    return hook_clean(&hook, argv[1]);
}

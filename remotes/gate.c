/* Run from kvmrc before every start of a domain, as: gate SCRIPT ARGUMENTS...
 *
 *     deploy   FILE HOST VM_ID HOST
 *     restore  FILE HOST DEPLOY_ID VM_ID HOST
 *
 * vm.xml lies beside FILE. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/action.h"
#include "shim/host.h"
#include "shim/outline.h"

/* Only a deploy writes vm.xml.  By a restore, the VM's owner and devices may have changed. */
static char *
describe_copy(const struct outline *vm, const char *script)
{
    const char *slash = strrchr(script, '/');

    if (strcmp(slash ? slash + 1 : script, "deploy") == 0) {
        return shim_format("--copy=%d/%d/%s", vm->created, vm->owner, vm->devices);
    }
    return shim_format("--copy=%d/-1/...", vm->created);
}

int
main(int argc, char **argv)
{
    static struct action_result result;
    const char *mode = host_mode();
    int refusal = strcmp(mode, "enforce") == 0 ? 1 : 0;

    if (strcmp(mode, "off") == 0) {
        return 0;
    }

    char *end = NULL;
    long vm_id = argc >= 6 ? strtol(argv[argc - 2], &end, 10) : -1;

    if (vm_id < 0 || vm_id > INT_MAX || *end) {
        fputs(
            "onefabric: the gate expects the name and the arguments of the deploy or restore script; check its line in kvmrc\n",
            stderr);
        return refusal;
    }

    AUTO_FREE char *directory = host_remotes(argv[2], 0);
    AUTO_FREE char *path = shim_format("%s/vm.xml", directory);
    struct outline vm;
    bool has_copy = outline_from_file(path, &vm) && vm.vm_id == vm_id;

    if (has_copy && !vm.has_pci) {
        return 0;
    }

    AUTO_FREE char *remotes = host_remotes(argv[0], 1);
    AUTO_FREE char *host = shim_format("--host-name=%s", argv[3]);
    AUTO_FREE char *copy = has_copy ? describe_copy(&vm, argv[1]) : NULL;
    enum answer answer = action_sync(remotes, "start", (int)vm_id, host, copy, &result);

    fputs(result.err, stderr);
    if (answer == ANSWER_NONE && refusal) {
        fprintf(
            stderr,
            "onefabric: VM %ld has PCI devices and its isolation could not be checked, so it does not start\n",
            vm_id);
    }
    return answer == ANSWER_YES ? 0 : refusal;
}

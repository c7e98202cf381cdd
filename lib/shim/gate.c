#include "shim/gate.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "shim/host.h"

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

/* -1 if the arguments are not those of the deploy or the restore script. */
static int
read_vm_id(int argc, char **argv)
{
    if (argc < 6) {
        return -1;
    }

    char *end = NULL;
    long id = strtol(argv[argc - 2], &end, 10);

    return id < 0 || id > INT_MAX || *end ? -1 : (int)id;
}

int
gate_decide(const struct surroundings *host, int argc, char **argv, FILE *err)
{
    const char *mode = host->mode();
    int refusal = strcmp(mode, "enforce") == 0 ? 1 : 0;

    if (strcmp(mode, "off") == 0) {
        return 0;
    }

    int vm_id = read_vm_id(argc, argv);

    if (vm_id < 0) {
        fputs(
            "onefabric: out of service: the gate's line in kvmrc is wrong; ask an operator. It must pass the name and the arguments of the deploy or restore script\n",
            err);
        return refusal;
    }

    AUTO_FREE char *directory = host_remotes(argv[2], 0);
    AUTO_FREE char *path = shim_format("%s/vm.xml", directory);
    AUTO_FREE char *copy = NULL;
    struct outline vm;

    if (host->read_vm(path, &vm) && vm.vm_id == vm_id) {
        if (!vm.has_pci) {
            return 0;
        }
        copy = describe_copy(&vm, argv[1]);
    }

    AUTO_FREE char *remotes = host_remotes(argv[0], 1);
    AUTO_FREE char *host_option = shim_format("--host-name=%s", argv[3]);
    struct action_result result;
    enum answer answer = host->ask(remotes, "start", vm_id, host_option, copy, &result);

    if (answer == ANSWER_NONE && refusal) {
        fputs(ACTION_NO_ANSWER, err);
    }
    fputs(result.err, err);
    return answer == ANSWER_YES ? 0 : refusal;
}

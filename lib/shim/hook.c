#include "shim/hook.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shim/host.h"

#define DEPTH_BELOW_REMOTES 3 /* vnm/DRIVER/pre.d */
#define DATASTORES "/var/lib/one/datastores"

bool
hook_begin(struct hook *hook, const char *program)
{
    AUTO_FREE char *text = host_read_fd(STDIN_FILENO);
    AUTO_FREE char *remotes = host_remotes(program, DEPTH_BELOW_REMOTES);
    const char *mode = host_mode();

    if (strcmp(mode, "off") == 0) {
        return false;
    }
    if (!text || !outline_from_base64(text, &hook->input) || hook->input.host_id < 0) {
        puts("onefabric: warning: cannot read the hook's input");
        return false;
    }
    snprintf(hook->remotes, sizeof hook->remotes, "%s", remotes);
    hook->enforcing = strcmp(mode, "enforce") == 0;
    hook->has_gate = host_has_gate(remotes);
    return true;
}

bool
hook_plugs_virtual_nic(const struct hook *hook)
{
    return hook->input.nic_hot_plug && !hook->input.pci_hot_plug;
}

bool
hook_vm_has_pci(const struct hook *hook, bool unsure)
{
    AUTO_FREE char *path =
        shim_format(DATASTORES "/%d/%d/vm.xml", hook->input.datastore_id, hook->input.vm_id);
    struct outline whole;

    return hook->input.has_pci || (outline_from_file(path, &whole) ? whole.has_pci : unsure);
}

enum answer
hook_ask(struct hook *hook, const char *event, const char *host_name)
{
    AUTO_FREE char *option = host_name ? shim_format("--host-name=%s", host_name)
                                       : shim_format("--host-id=%d", hook->input.host_id);
    AUTO_FREE char *copy = hook->input.has_pci && strcmp(event, "start") == 0
                               ? shim_format("--copy=-1/-1/%s...", hook->input.devices)
                               : NULL;

    return action_sync(hook->remotes, event, hook->input.vm_id, option, copy, &hook->result);
}

int
hook_end(const struct hook *hook, enum answer answer, bool refuse)
{
    if (refuse && hook->enforcing) {
        fputs(hook->result.err, stderr);
        return 1;
    }
    fputs(hook->result.err, stdout);
    if (answer != ANSWER_YES) {
        puts(
            "onefabric: warning: going on in spite of that; 'onefabric verify' shows what is left");
    }
    return 0;
}

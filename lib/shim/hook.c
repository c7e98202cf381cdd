#include "shim/hook.h"

#include <string.h>
#include <unistd.h>

#include "shim/host.h"

#define DEPTH_BELOW_REMOTES 3 /* vnm/DRIVER/pre.d */
#define DATASTORES "/var/lib/one/datastores"

bool
hook_begin(struct hook *hook, const char *program, char *input)
{
    AUTO_FREE char *remotes = host_remotes(program, DEPTH_BELOW_REMOTES);
    const char *mode = hook->host->mode();

    if (strcmp(mode, "off") == 0) {
        return false;
    }
    if (!input || !outline_from_base64(input, &hook->input) || hook->input.host_id < 0) {
        fputs("onefabric: warning: cannot read the hook's input\n", hook->out);
        return false;
    }
    snprintf(hook->remotes, sizeof hook->remotes, "%s", remotes);
    hook->enforcing = strcmp(mode, "enforce") == 0;
    hook->has_gate = hook->host->has_gate(remotes);
    return true;
}

bool
hook_begin_here(struct hook *hook, const char *program)
{
    AUTO_FREE char *input = host_read_fd(STDIN_FILENO);

    hook->host = &this_host;
    hook->out = stdout;
    hook->err = stderr;
    return hook_begin(hook, program, input);
}

static bool
plugs_virtual_nic(const struct hook *hook)
{
    return hook->input.nic_hot_plug && !hook->input.pci_hot_plug;
}

/* Whether vm.xml of the VM's last deploy has PCI devices; 'unsure' if that file is unreadable. */
static bool
was_deployed_with_pci(const struct hook *hook, bool unsure)
{
    AUTO_FREE char *path =
        shim_format(DATASTORES "/%d/%d/vm.xml", hook->input.datastore_id, hook->input.vm_id);
    struct outline whole;

    if (!hook->host->read_vm(path, &whole)) {
        return unsure;
    }
    return whole.has_pci;
}

static bool
vm_has_pci(const struct hook *hook, bool unsure)
{
    return hook->input.has_pci || was_deployed_with_pci(hook, unsure);
}

/* The gate goes by vm.xml, so at a restore it overlooks a VM that got all its devices later. */
static bool
gate_will_check(const struct hook *hook)
{
    return hook->has_gate && was_deployed_with_pci(hook, true);
}

static bool
is_last_check(const struct hook *hook)
{
    return hook->input.pci_hot_plug || (hook->input.has_pci && !gate_will_check(hook));
}

/* Has the event handled for the named host, or with NULL for the one in the input. */
static enum answer
ask(struct hook *hook, const char *event, const char *host_name)
{
    AUTO_FREE char *option = NULL;
    AUTO_FREE char *copy = NULL;

    if (host_name) {
        option = shim_format("--host-name=%s", host_name);
    } else {
        option = shim_format("--host-id=%d", hook->input.host_id);
    }
    if (hook->input.has_pci && strcmp(event, "start") == 0) {
        copy = shim_format("--copy=-1/-1/%s...", hook->input.devices);
    }
    return hook->host->ask(hook->remotes, event, hook->input.vm_id, option, copy, &hook->result);
}

/* Passes on what the action said, and returns the exit status. */
static int
conclude(const struct hook *hook, enum answer answer, bool refuse)
{
    if (refuse && hook->enforcing) {
        if (answer == ANSWER_NONE) {
            fputs(ACTION_NO_ANSWER, hook->err);
        }
        fputs(hook->result.err, hook->err);
        return 1;
    }
    fputs(hook->result.err, hook->out);
    if (answer != ANSWER_YES) {
        fputs(
            "onefabric: warning: going on in spite of that; 'onefabric verify' shows what is left\n",
            hook->out);
    }
    return 0;
}

/* A virtual NIC must not be of another tenant than the VM's devices. */
static int
check_virtual_nic(struct hook *hook)
{
    bool has_port = hook->host->has_grant(hook->input.vm_id);

    if (!has_port && !vm_has_pci(hook, false)) {
        return 0;
    }

    enum answer answer = ask(hook, "start", NULL);

    return conclude(hook, answer, answer == ANSWER_NO || (answer == ANSWER_NONE && has_port));
}

int
hook_pre(struct hook *hook)
{
    if (plugs_virtual_nic(hook)) {
        return check_virtual_nic(hook);
    }
    /* The gate sees every device of a VM that boots, but nothing of a hot plug. */
    if (hook->has_gate && !hook->input.has_pci && !hook->host->may_run(hook->input.vm_id)) {
        return 0;
    }

    enum answer answer = ask(hook, "start", NULL);
    bool refuses = answer == ANSWER_NO || (answer == ANSWER_NONE && is_last_check(hook));

    return conclude(hook, answer, refuses);
}

int
hook_post(struct hook *hook)
{
    if (plugs_virtual_nic(hook) || !vm_has_pci(hook, true)) {
        return 0;
    }
    /* The gate has just done all of it, and the state hook looks again once the VM runs. */
    if (hook->has_gate && !hook->input.pci_hot_plug) {
        return 0;
    }

    enum answer answer = ask(hook, "started", NULL);

    /* Failing destroys the domain, which is right only if nothing may have checked it before. */
    bool unchecked = !hook->has_gate && !hook->input.pci_hot_plug && vm_has_pci(hook, false);

    return conclude(hook, answer, answer != ANSWER_YES && unchecked);
}

int
hook_clean(struct hook *hook, const char *host_name)
{
    if (plugs_virtual_nic(hook) || !vm_has_pci(hook, true)) {
        return 0;
    }
    /* Failing would mark the stopped VM as RUNNING. */
    return conclude(hook, ask(hook, "stop", host_name), false);
}

/* What the three network hooks have in common. */
#pragma once

#include <stddef.h>

#include "shim/action.h"
#include "shim/outline.h"

struct hook {
    char remotes[4096];
    bool enforcing;
    bool has_gate;
    struct outline input;
    struct action_result result;
};

/* Reads standard input.  False if there is nothing to do: the host is off, or the input is
 * unreadable, which is left to the gate and the state hook. */
bool hook_begin(struct hook *hook, const char *program);

bool hook_plugs_virtual_nic(const struct hook *hook);

/* Whether the VM may have PCI devices, going by the input and by vm.xml of its present boot.
 * 'unsure' is the result if that file is unreadable. */
bool hook_vm_has_pci(const struct hook *hook, bool unsure);

/* Has the event handled for the named host, or with NULL for the one in the input. */
enum answer hook_ask(struct hook *hook, const char *event, const char *host_name);

/* Passes on what the action said, and returns the exit status.  The drivers log a hook's stdout
 * when it succeeds, and its stderr when it fails. */
int hook_end(const struct hook *hook, enum answer answer, bool refuse);

/* The steps that take a VM from a refused boot to other devices.  Each goes by what oned shows, so
 * it can be repeated after a cut.  A refusal by oned is ERROR_FAILED. */
#pragma once

#include "placement/site.h"

struct exchange {
    const struct placer *placer;
    struct vm *vm; /* As last read. */
    deadline_t deadline;
};

bool exchange_read_vm(struct exchange *exchange, GError **error);

/* Whether the host has a domain of the VM, which must then be left alone. */
bool exchange_find_domain(const struct exchange *exchange, bool *found, GError **error);

/* To POWEROFF, through a RUNNING that is only oned's word. */
bool exchange_stop(struct exchange *exchange, GError **error);

/* Detaches all but the leading entries that are as in 'wanted', which may be NULL. */
bool exchange_strip(struct exchange *exchange, const GPtrArray *wanted, GError **error);

/* Attaches the rest of 'wanted' in order, so that they get their former addresses in the guest.
 * Without a host, oned picks the devices. */
bool exchange_fill(struct exchange *exchange, const GPtrArray *wanted, const struct host *host,
                   GError **error);

static inline bool
vm_was_refused(const struct vm *vm)
{
    return vm->lcm_state == LCM_BOOT_FAILURE || vm->lcm_state == LCM_BOOT_UNDEPLOY_FAILURE;
}

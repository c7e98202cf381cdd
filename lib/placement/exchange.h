/* The steps that take a VM from a refused boot to other devices.  Each goes by what oned shows, so
 * it can be repeated after a cut.  A refusal by oned is ERROR_FAILED. */
#pragma once

#include "placement/site.h"

struct device_exchange {
    const struct placer *placer;
    struct vm *vm; /* As last read. */
    deadline_t deadline;
};

bool exchange_read_vm(struct device_exchange *exchange, GError **error);

/* Whether the host has a domain of the VM, which must then be left alone. */
bool exchange_find_domain(const struct device_exchange *exchange, bool *found, GError **error);

/* To POWEROFF, through a RUNNING that is only oned's word. */
bool exchange_stop(struct device_exchange *exchange, GError **error);

/* Detaches all but the leading entries that are as in 'wanted', which may be NULL. */
bool exchange_strip(struct device_exchange *exchange, const GPtrArray *wanted, GError **error);

/* Attaches the rest of 'wanted' in order, so that they get their former addresses in the guest.
 * Without a host, oned picks the devices. */
bool exchange_fill(struct device_exchange *exchange, const GPtrArray *wanted,
                   const struct host *host, GError **error);

static inline bool
vm_was_refused(const struct vm *vm)
{
    return vm->lcm_state == LCM_BOOT_FAILURE || vm->lcm_state == LCM_BOOT_UNDEPLOY_FAILURE;
}

/* It is being brought to its host, where the gate has yet to see it. */
static inline bool
vm_is_on_its_way(const struct vm *vm)
{
    return vm->lcm_state == LCM_PROLOG || vm->lcm_state == LCM_PROLOG_UNDEPLOY ||
           vm->lcm_state == LCM_SAVE_MIGRATE || vm->lcm_state == LCM_PROLOG_MIGRATE ||
           vm_phase(vm) == PHASE_BOOTING;
}

/* A failed resume leaves no trace in the state. */
static inline bool
vm_failed_to_resume(const struct vm *announced, const struct vm *vm)
{
    return announced && announced->id == vm->id && announced->state == STATE_POWEROFF &&
           announced->previous_lcm_state == LCM_BOOT_POWEROFF && vm->state == STATE_POWEROFF &&
           vm->history->len == announced->history->len;
}

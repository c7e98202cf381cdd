/* One device of a host, and all that bears on what becomes of it.  Private to desired_state(). */
#pragma once

#include "model/want.h"

struct situation {
    const struct snapshot *snapshot;
    struct trigger trigger;
    struct want *want;           /* What is being decided. */
    int booked_id;               /* The VM that the host's PCI entry names, or -1. */
    const struct domain *domain; /* The live domain that has the device, if any. */
    const struct grant *grant;
    const struct vm *vm;    /* Of the VMs whose own PCI entries name it, the one that counts. */
    const struct vm *rival; /* Another of those, if any. */
    const struct tenant *assignee;
};

/* For the device at want->address. */
struct situation situation_of(const struct snapshot *snapshot, struct trigger trigger,
                              struct want *want);

/* Whether this run is for that event of that VM. */
static inline bool
is_event(const struct situation *at, enum event event, int vm_id)
{
    return at->trigger.event == event && at->trigger.vm_id == vm_id;
}

/* Whether this run is to let the device's VM start.  Only then can that be refused. */
static inline bool
is_starting(const struct situation *at)
{
    return at->vm && is_event(at, EVENT_START, at->vm->id);
}

/* Whether libvirt shows that VM with the device. */
static inline bool
runs_with_device(const struct situation *at, int vm_id)
{
    return at->domain && at->domain->vm_id == vm_id;
}

/* Whether this run is for that VM's stop, and libvirt does not contradict it. */
static inline bool
has_stopped(const struct situation *at, int vm_id)
{
    return is_event(at, EVENT_STOP, vm_id) && !runs_with_device(at, vm_id);
}

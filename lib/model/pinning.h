/* The intent to give a VM certain devices.  It reserves them, and outlives whoever acts on it. */
#pragma once

#include "model/vm.h"

enum pinning_step {
    PINNING_PLANNED, /* The VM is untouched.  If oned picks other devices, its boot is refused. */
    PINNING_EXCHANGING, /* It may lack devices, or be RUNNING without a domain. */
    PINNING_STARTING,   /* It has the devices, and is to be resumed. */
};

struct pinning {
    int id; /* Of its document, or -1. */
    int vm_id;
    int host_id;
    enum pinning_step step;
    int tries;
    guint history;       /* PINNING_STARTING: how many records the VM had before its resume. */
    GPtrArray *requests; /* struct request, each with the address that it is to get. */
    bool gives_back; /* Not stored: its VM has just been seen on its way to releasing what else it
                        holds. */
};
typedef struct pinning pinning_t;

/* Planned, with a copy of 'requests'. */
struct pinning *pinning_new(int vm_id, int host_id, const GPtrArray *requests);
void pinning_free(void *pinning);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pinning_t, pinning_free)

/* The oldest for that VM. */
struct pinning *pinnings_find(const GPtrArray *pinnings, int vm_id);

/* Whether the VM has exactly those devices, in entries that oned will release correctly. */
bool pinning_is_met(const struct pinning *pinning, const struct vm *vm);

/* Whether the VM, which is booting, must not start with the devices that it has. */
bool pinning_bars_start(const struct pinning *pinning, const struct vm *vm);

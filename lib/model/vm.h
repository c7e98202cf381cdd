/* A VM as oned describes it. */
#pragma once

#include "model/ip.h"
#include "model/request.h"
#include "model/room.h"
#include "model/states.h"
#include "model/topology.h"

#define ONEADMIN_UID 0

/* What a VM's state means for the devices that it holds. */
enum vm_phase {
    PHASE_UNPLACED, /* Holds nothing: pending, stopped, undeployed, done. */
    PHASE_OFF,      /* Holds its devices but does not run. */
    PHASE_BOOTING,
    PHASE_RUNNING,
    PHASE_HOT_PLUG, /* Running, with a NIC on its way in or out. */
    PHASE_STOPPING,
    PHASE_MOVING, /* Still on its former host, while oned already names the next. */
    PHASE_BUSY,   /* Anything else, UNKNOWN included. */
};

struct vm_device {
    pci_address_t address;
    struct pci_id id;
    bool hot_plug;
};

struct vm_lease {
    int vnet_id;
    struct ip_address ip;
};

struct vm_stay {
    int host_id;
    char *host_name;
    int ended; /* Its RETIME: when the VM last stopped or failed to boot there, or 0. */
};

/* An SPX_* attribute on the VM itself.  It grants nothing. */
struct vm_claim {
    char *name;
    char *value;
    bool on_device;
    pci_address_t address;
};

struct vm {
    int id;
    char *name;       /* Only in a list. */
    char *unreadable; /* Why oned could not describe it; the rest is then empty. */
    int uid;
    int gid;
    int created; /* Its STIME, or -1. */
    int state;
    int lcm_state;
    int previous_lcm_state; /* Differs only in a state hook's input. */
    int host_id;            /* Of the last history record, or -1. */
    bool has_pci;           /* Placed or not. */
    GArray *devices;        /* struct vm_device, those with an address. */
    GArray *vnet_ids;       /* int: the networks that its NICs name. */
    GArray *leases;         /* struct vm_lease, of each NIC that has an IP address. */
    GPtrArray *history;     /* struct vm_stay, oldest first. */
    GPtrArray *claims;      /* struct vm_claim */
    GPtrArray *requests;    /* struct request, for each PCI entry. */
    GHashTable *context;    /* The names in its CONTEXT that may be ours, with their values; NULL
                               without one. */
    struct room size;
    struct vm_topology topology;
    double priority; /* Its USER_PRIORITY, which only an administrator may set. */
    char *job;       /* ONEFABRIC_JOB and ONEFABRIC_JOB_SIZE as its owner wrote them, or NULL. */
    char *job_size;
    int service_id; /* Of its OneFlow service, or -1. */
    bool has_sched_message;
    bool awaits_network; /* The scheduler is yet to choose the vNet of a NIC. */
    bool feigns_running; /* It is RUNNING only so that it can be powered off and re-pinned. */
};
typedef struct vm vm_t;

struct vm *vm_new(int id);
void vm_free(void *vm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(vm_t, vm_free)

enum vm_phase vm_phase(const struct vm *vm);
bool vm_was_hot_plugged(const struct vm *vm);

/* Its owner's id; -1 if 'vm' is NULL, or if its last host is another. */
int vm_owner_on_host(const struct vm *vm, int host_id);
const struct vm_device *vm_find_device(const struct vm *vm, pci_address_t address);

/* In seconds, at the time 'now'.  A VM from the future has not just been made either: the clock was
 * set back by at least that much. */
static inline gint64
vm_age(const struct vm *vm, gint64 now)
{
    return ABS(now - vm->created);
}

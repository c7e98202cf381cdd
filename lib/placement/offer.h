/* What a host has on offer, by what oned and our probe say of it.  No I/O. */
#pragma once

#include "model/host.h"
#include "model/maintenance.h"
#include "model/pinning.h"
#include "model/request.h"
#include "model/tenant.h"
#include "util/settings.h"

#define GPUS_MAX 31

/* A set of one host's GPUs. */
typedef uint32_t gpus_t;

enum slot_kind {
    SLOT_OTHER,
    SLOT_GPU,    /* It needs a partition: of its board, or on a tray of its island. */
    SLOT_NIC,    /* It is wired to a fabric. */
    SLOT_BARRED, /* The gate would refuse it to a tenant. */
};

struct slot {
    const struct host_device *device;
    enum slot_kind kind;
    bool booked;             /* oned has given it to another VM. */
    bool taken;              /* Another VM keeps it, or is to get it. */
    bool kept;               /* It is taken only to keep it free for a request that waits. */
    int kept_for;            /* Then one of that request's VMs. */
    bool busy;               /* Only in an emptied offer: it is taken in the real one. */
    bool away;               /* Its leaf or its fabric is down, or in maintenance. */
    const char *why_away;    /* In words for a tenant, if there is more to say than that. */
    bool awaits_cleaning;    /* It is away only until its host has cleaned it. */
    GHashTable *no_room_for; /* The set of the tenants for which its island is full; or NULL. */
    const struct tenant *assignee;
    int holder_uid; /* The owner and group of the VM that has it; -1 if they are not known. */
    int holder_gid;
    const struct tenant *holder;  /* That VM's, if it is known; see site_offer(). */
    bool sick;                    /* A link of its NIC works badly, so it is offered last. */
    gpus_t gpu;                   /* SLOT_GPU */
    const struct port_role *role; /* If it is wired. */
    uint64_t rail; /* SLOT_NIC: one bit, the same for that role, rail and plane in every host. */
    GQuark leaf;   /* Likewise; 0 if the wiring does not name it. */
    int rail_plane;
    int rail_planes; /* SLOT_NIC: how many its rail has. */

    /* Its plane is in maintenance, so a VM gets it parked.  If it is also away, its NIC counts as
     * whole without it. */
    bool withheld;
    const struct tenant *left_with; /* Its port may still be in that tenant's network. */
};

struct offer {
    const struct host *host;
    bool stands_back;        /* It does not enforce, so it is OpenNebula's to fill. */
    const char *trouble;     /* Why no fabric device is on offer, in words for a tenant. */
    const char *gpu_trouble; /* The same for its GPUs alone. */
    struct room room;        /* What is left for VMs. */
    GArray *slots;           /* struct slot, by address. */
    GArray *partitions;      /* gpus_t: all that it has. */
    GArray *usable;          /* gpus_t: those that may be active, the largest first. */
    bool is_tray;            /* Its GPUs are wired, and any set of them is a partition. */
    GQuark island;           /* Which GPUs of other trays they can be joined with; or 0. */
    const char *island_name; /* For operators. */
    struct socket_room sockets[SOCKETS_MAX]; /* What is left of each. */
    int pinned_vms;                          /* How many choices have taken a share of those. */
};
typedef struct offer offer_t;

/* All but the settings may be NULL. */
struct terms {
    const struct settings *settings;
    const GPtrArray *tenants;
    const GPtrArray *maintenance;
    const GPtrArray *pinnings;
    GHashTable *away; /* As 'find_away' of struct plane fills it. */
    GHashTable *full; /* For the quark of an island, the 'no_room_for' of its slots. */
    const GPtrArray *refusals;
    GHashTable *unfit_links; /* struct unfit_link, by the key of its wire. */
};

/* For the VM 'vm_id', or with -1 for any.  What that VM holds or is to get counts as free. */
struct offer *offer_new(const struct host *host, const struct terms *terms, int vm_id);
void offer_free(void *offer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(offer_t, offer_free)

/* Copies of 'offers', in their order, as they would be once all VMs had ended. */
GPtrArray *offers_emptied(const GPtrArray *offers);

struct slot *offer_slot(const struct offer *offer, pci_address_t address);

/* Whether it has wired GPUs. */
bool host_is_tray(const struct host *host);

/* The 'rail' of its slot. */
uint64_t offer_rail_of(const struct host *host, const struct wire *wire);

/* The GPUs among the addresses of 'requests'. */
gpus_t offer_gpus_of(const struct offer *offer, const GPtrArray *requests);
bool offer_has_partition(const struct offer *offer, gpus_t gpus);

/* Sets counts[N], for each N up to GPUS_MAX, to how many VMs of N GPUs fit into 'free'. */
void offer_count(const struct offer *offer, gpus_t free, uint8_t *counts);

static inline bool
slot_fits(const struct request *request, const struct slot *slot)
{
    return request_fits(request, slot->device->address, slot->device->id);
}

static inline int
gpus_count(gpus_t gpus)
{
    return __builtin_popcount(gpus);
}

/* The search for a VM's best devices on one host.  No I/O.  Private to choice_make(). */
#pragma once

#include "placement/choice.h"

/* What a search overlooks, to find out what stands in a VM's way.  Each includes those before it.
 */
enum leniency {
    OVERLOOK_NOTHING,
    OVERLOOK_KEPT,
    OVERLOOK_ROOM,
    OVERLOOK_AWAY,
    OVERLOOK_ASSIGNED,
    OVERLOOK_NETWORKS,
    OVERLOOK_WHOLE_NICS,
    OVERLOOK_VMS,
};

struct chooser {
    struct offer *offer;
    const struct vm_needs *needs;
    enum slot_kind kinds[REQUESTS_MAX];
    struct slot *const *forced; /* For each request the only slot that will do, or NULL for all. */
    enum leniency leniency;
    bool one_socket;    /* The CPUs, GPUs and NICs must share it. */
    const char *misfit; /* Why the VM could not boot with some devices that were tried. */
    int gpus_wanted;
    gpus_t free;
    uint8_t counts[GPUS_MAX + 1];
};

/* On failure, sets *lacking to the kind of device that it ran out of. */
bool chooser_search(struct chooser *chooser, struct choice *best, enum slot_kind *lacking);

/* Whether a search on those terms would succeed.  Sets *misfit to that search's. */
bool chooser_finds_one(struct chooser chooser, enum leniency leniency, bool one_socket,
                       const char **misfit);

/* Which devices of a host a VM is to get, and what makes one such choice better.  No I/O. */
#pragma once

#include "placement/obstacle.h"
#include "placement/offer.h"

#define REQUESTS_MAX 64

/* The devices that a VM asks for, and who is asking. */
struct vm_needs {
    const GPtrArray *requests;
    const struct vm *vm;         /* Its owner and group. */
    const struct tenant *tenant; /* Or NULL. */
    const char *no_tenant;       /* Set if, for lack of one, it can have no fabric NIC. */
    uint64_t rails;              /* Those of the tenant's other VMs. */
    uint64_t only_rails;         /* Those of its job, or 0 for any. */
    struct room size;            /* Unless the host counts it already. */
    int gpus_to_follow;          /* Those of the tenant's VMs that are to be placed after it. */
};

/* How well an island suits a request.  All zero for a place that is in none. */
struct standing {
    int own;       /* The GPUs that the tenant has there. */
    int shortfall; /* How many more free GPUs it would take to hold the tenant's next VMs too. */
    int free;
};

struct choice {
    struct offer *offer;
    const struct vm *vm;         /* Or NULL. */
    const struct tenant *tenant; /* Likewise. */
    struct room size;
    struct slot *slots[REQUESTS_MAX]; /* For each request. */
    guint count;

    /* For a VM whose CPUs go to one socket, and else 0. */
    int turn; /* oned must get such VMs of a host in this order, or it may pin them elsewhere. */
    struct socket_room share;

    /* What makes one choice better than another, the weightiest first. */
    int busy;                   /* How many of its slots are. */
    int sick;                   /* How many of them are on NICs with a sick link. */
    struct standing standing;   /* Only where hosts are compared.  Its 'free' follows 'lost'. */
    bool nearness_first;        /* Its rails are given, so its GPUs must follow them. */
    uint8_t lost[GPUS_MAX + 1]; /* By size, the largest first: VMs that would no longer fit. */
    int gpus_left;
    int socket; /* Of its CPUs.  Each VM on socket 0 makes oned readier to pin on the others. */
    int late_planes; /* VMs with a part of a NIC reach each other only on the same planes. */
    int nearness;
    int spread; /* On a tray: the sockets of its GPUs, and those of the GPUs that it leaves. */
    int shared_rails;
};

/* The kind of device that the request would get there. */
enum slot_kind choice_kind_of(const struct offer *offer, const struct request *request);

/* Whether it asks for anything there that the gate would look at. */
bool choice_is_ours(const struct offer *offer, const struct vm_needs *needs);

/* How many of the GPUs that it asks for would need a partition there. */
int choice_count_gpus(const struct offer *offer, const struct vm_needs *needs);

/* What oned would pick.  It is not rated. */
bool choice_first_fit(struct offer *offer, const struct vm_needs *needs, struct choice *choice);

/* The same without regard to room.  'among', unless NULL, has the only slots that oned lists as
 * free. */
bool choice_fit_among(struct offer *offer, const struct vm_needs *needs, const struct choice *among,
                      struct choice *choice);

/* As oned does, pins go first.  Returns the index of the next request without a slot, or -1. */
int choice_next_request(const GPtrArray *requests, const struct choice *choice);
bool choice_has_slot(const struct choice *choice, const struct slot *slot);

/* Negative if 'a' is the better.  The second looks only at how tightly they pack. */
int choice_compare(const struct choice *a, const struct choice *b);
int choice_compare_packing(const struct choice *a, const struct choice *b);

/* Marks its slots, CPU and memory as another VM's, and undoes that. */
void choice_take(const struct choice *choice);
void choice_give_back(const struct choice *choice);

uint64_t choice_rails(const struct choice *choice);

/* Gives each of 'requests' its address and the ids of that device. */
void choice_apply(const struct choice *choice, GPtrArray *requests);

/* Whether the VM may have the device, once it is free; and three reasons why not. */
bool choice_allows(const struct vm_needs *needs, const struct slot *slot);
bool choice_is_anothers(const struct vm_needs *needs, const struct slot *slot);
bool choice_lacks_network(const struct vm_needs *needs, const struct slot *slot);
bool choice_lacks_room(const struct vm_needs *needs, const struct slot *slot);

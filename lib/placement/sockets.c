#include "placement/sockets.h"

#include "util/each.h"

/* Of the guest, for the devices of each of the host's sockets. */
#define SHARED_PORTS 8

bool
sockets_wants_one(const struct vm *vm, const GPtrArray *requests)
{
    const struct vm_topology *topology = &vm->topology;

    FOR_EACH (struct request, request, requests) {
        if (request->pinned) {
            return false;
        }
    }
    return topology->sockets == 1 && (topology->pins_cpus || topology->affinity >= 0);
}

bool
sockets_ask_alike(const struct vm *a, const struct vm *b)
{
    const struct vm_topology *x = &a->topology;
    const struct vm_topology *y = &b->topology;

    return x->sockets == y->sockets && x->pins_cpus == y->pins_cpus &&
           x->whole_cores == y->whole_cores && x->cpus == y->cpus && x->memory == y->memory &&
           x->affinity == y->affinity;
}

bool
sockets_are_given(const struct offer *offer, const struct vm *vm)
{
    return vm->host_id == offer->host->id && vm->state != STATE_PENDING &&
           vm->topology.placed_on >= 0;
}

const char *
sockets_misfit(const struct vm *vm, const GPtrArray *requests, struct slot *const *slots)
{
    int ports[SOCKETS_MAX] = {0};

    for (guint i = 0; i < requests->len; i++) {
        const struct request *request = requests->pdata[i];
        int socket = slots[i]->device->numa_node;

        if (socket < 0 || socket >= SOCKETS_MAX) {
            continue;
        }
        if (request->dedicated && socket >= vm->topology.sockets) {
            /* oned puts its bus on the guest's node of that number, and libvirt refuses. */
            return "with ROOT=dedicated, these devices need more SOCKETS";
        }
        ports[socket] += !request->dedicated;
        if (ports[socket] > SHARED_PORTS) {
            return "a pinned VM has ports for only 8 PCI devices of one socket";
        }
    }
    return NULL;
}

int
sockets_of_devices(struct slot *const *slots, guint count)
{
    int socket = -1;

    for (guint i = 0; i < count; i++) {
        int here = slots[i]->device->numa_node;

        if (slots[i]->kind != SLOT_GPU && slots[i]->kind != SLOT_NIC) {
            continue;
        }
        if (here < 0 || here >= SOCKETS_MAX || (socket >= 0 && here != socket)) {
            return -1;
        }
        socket = here;
    }
    return socket;
}

static int
cpus_in(struct socket_room room, const struct vm_topology *topology)
{
    return topology->whole_cores ? room.cores : room.threads;
}

static bool
holds(struct socket_room room, const struct vm_topology *topology)
{
    return cpus_in(room, topology) >= topology->cpus && room.memory >= topology->memory;
}

/* This follows HostShareNUMA::schedule_nodes() of oned. */
int
sockets_of_cpus(const struct offer *offer, const struct vm *vm, struct slot *const *slots,
                guint count)
{
    const struct vm_topology *topology = &vm->topology;
    int best = -1;

    if (sockets_are_given(offer, vm)) {
        return topology->placed_on;
    }
    if (topology->affinity >= 0) {
        return topology->affinity;
    }
    for (guint i = 0; i < count; i++) {
        if (slots[i]->device->numa_node == 0 && holds(offer->sockets[0], topology)) {
            return 0;
        }
    }
    for (int socket = 0; socket < SOCKETS_MAX; socket++) {
        if (holds(offer->sockets[socket], topology) &&
            (best < 0 || cpus_in(offer->sockets[socket], topology) >=
                             cpus_in(offer->sockets[best], topology))) {
            best = socket;
        }
    }
    return best;
}

bool
sockets_could_hold(const struct offer *offer, const struct vm *vm, int socket)
{
    if (vm->topology.affinity >= 0) {
        return socket == vm->topology.affinity;
    }
    return holds(offer->host->sockets[socket].total, &vm->topology);
}

struct socket_room
sockets_share(const struct offer *offer, const struct vm *vm, int socket)
{
    const struct vm_topology *topology = &vm->topology;
    struct socket_room total = offer->host->sockets[socket].total;
    int per_core = total.cores ? total.threads / total.cores : 1;

    if (!topology->pins_cpus) {
        return (struct socket_room){0, 0, topology->memory};
    }
    if (topology->whole_cores) {
        return (struct socket_room){topology->cpus, topology->cpus * per_core, topology->memory};
    }
    return (struct socket_room){(topology->cpus + per_core - 1) / per_core, topology->cpus,
                                topology->memory};
}

void
sockets_take(struct offer *offer, int socket, struct socket_room share)
{
    offer->sockets[socket].cores -= share.cores;
    offer->sockets[socket].threads -= share.threads;
    offer->sockets[socket].memory -= share.memory;
}

void
sockets_give_back(struct offer *offer, int socket, struct socket_room share)
{
    sockets_take(offer, socket, (struct socket_room){-share.cores, -share.threads, -share.memory});
}

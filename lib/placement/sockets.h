/* Where oned will pin a VM's CPUs, and which devices suit a VM that has NUMA nodes.  No I/O.
 *
 * oned takes no wish for the socket of a pinned VM.  It pins beside the VM's devices only on socket
 * 0, and else takes the socket with the most free CPUs.  So the devices must follow the CPUs. */
#pragma once

#include "model/vm.h"
#include "placement/offer.h"

/* Whether its CPUs, GPUs and NICs should be on one socket. */
bool sockets_wants_one(const struct vm *vm, const GPtrArray *requests);

bool sockets_ask_alike(const struct vm *a, const struct vm *b);

/* Whether oned has already given the VM its CPUs on that host. */
bool sockets_are_given(const struct offer *offer, const struct vm *vm);

/* Why a VM could not boot with 'slots', one for each request, in words for its owner; or NULL. */
const char *sockets_misfit(const struct vm *vm, const GPtrArray *requests,
                           struct slot *const *slots);

/* The socket that all GPUs and NICs among them are on, or -1. */
int sockets_of_devices(struct slot *const *slots, guint count);

/* The socket that a VM with those devices has or would get its CPUs on; -1 if none has room. */
int sockets_of_cpus(const struct offer *offer, const struct vm *vm, struct slot *const *slots,
                    guint count);

/* Whether that socket could hold the VM if no other ran. */
bool sockets_could_hold(const struct offer *offer, const struct vm *vm, int socket);

/* What the VM would take of it. */
struct socket_room sockets_share(const struct offer *offer, const struct vm *vm, int socket);

/* Takes a share from a socket's free room, and undoes that. */
void sockets_take(struct offer *offer, int socket, struct socket_room share);
void sockets_give_back(struct offer *offer, int socket, struct socket_room share);

/* The NUMA nodes of a host, and those that a VM asks for.  A node is called a socket here. */
#pragma once

#include <stdbool.h>

#define SOCKETS_MAX 16

/* What pinned VMs can have of one socket, or what one takes. */
struct socket_room {
    int cores;     /* Those that no VM has a part of. */
    int threads;   /* Those that are free, in any core. */
    double memory; /* KiB */
};

struct host_socket {
    struct socket_room total;
    struct socket_room free;
};

/* All zero for a VM without a NUMA_NODE. */
struct vm_topology {
    int sockets;
    bool pins_cpus;
    bool whole_cores; /* Each of its CPUs takes a core, and not a thread. */
    int cpus;         /* Of its first socket, as are the next two. */
    double memory;
    int placed_on; /* The host's socket that it had last, or -1. */
    int affinity;  /* The host's socket that it names, or -1. */
};

/* A hypervisor, or a bare-metal server, as oned describes it. */
#pragma once

#include "model/room.h"
#include "model/topology.h"
#include "model/wiring.h"

struct host_device {
    pci_address_t address;
    struct pci_id id;
    int vm_id; /* -1 if free. */
    char interface[16];
    char short_address[20];    /* As the host spells it. */
    int numa_node;             /* -1 if unknown. */
    pci_address_t pcie_switch; /* 0 if none is known. */
    bool hidden;               /* It is free, but a narrowing keeps it from oned's list. */
};

#define NARROWING_FORMAT 1

/* The scheduler's note that it has set the host's PCI_SHORT_ADDRESS.  Without 'to' there is none.
 */
struct narrowing_note {
    char *to;
    char *former; /* The operator's own value, or NULL. */
    int widened;  /* When that was put back, or 0. */
};

#define NO_GATE                                                                                    \
    "it enforces, but its kvmrc does not run the gate, so a VM can start unchecked; run 'onefabric setup'"

struct reported_partition {
    int id;
    bool active;
    bool by_hand;
    GArray *gpus;
    int first_module; /* That of the first of them, or 0. */
};

/* What our probe last said.  Each text may be NULL. */
struct reported {
    char *hostname;
    char *version;
    char *mode;
    bool has_gate;
    char *service_vm;
    char *nvswitch_state;
    char *nvswitch_detail;
    char *health;
    char *health_detail;
    GPtrArray *partitions; /* struct reported_partition */
    GArray *bridge;        /* The functions that manage NVSwitches which are not on the PCI bus. */
    char *guest_driver;    /* The version of NVIDIA's driver that guests must have. */
    GPtrArray *uncleaned;  /* struct uncleaned, or NULL. */
};

/* What 'onefabric repair' keeps in the template.  Without a state there is no repair. */
struct repair_note {
    char *state;
    bool was_disabled;
    unsigned tried;
    char *reason;
};

struct host {
    int id;
    char *name;
    char *
        unreadable; /* Why oned could not describe it; little more than its wiring is then known. */
    int cluster_id;
    char *cluster;
    bool bare_metal; /* It runs no VM and nothing of ours, and its mode is reported.mode. */
    bool offline;
    bool disabled;
    bool stale; /* Nothing is heard from it, so 'reported' is old. */
    struct reported reported;
    struct repair_note repair;
    bool is_kvm;
    char *pci_filter;
    char *former_pci_filter; /* Set if setup has replaced it. */
    char *short_addresses;   /* Its own PCI_SHORT_ADDRESS, or NULL. */
    char *former_addresses;  /* Set if setup has replaced that. */
    char *cluster_addresses; /* Its cluster's, once one_read_cluster_addresses() has run. */
    struct narrowing_note narrowing;
    struct room total; /* What it has for VMs. */
    struct room used;
    struct host_socket sockets[SOCKETS_MAX]; /* By NUMA node; all zero where it has none. */
    GArray *devices;                         /* struct host_device */
    GArray *vm_ids;                          /* int */
    GPtrArray *wires;                        /* struct wire: the rows that count. */
    GPtrArray
        *written; /* struct wire: those in its template, which its monitoring can overwrite. */
    bool wiring_is_approved; /* Else the cloud has no approvals yet, and the two are the same. */
    int approval_id; /* Of its approval's document, or -1.  Until that is read, the host's word. */
    GPtrArray *bad_rows; /* char: what is wrong with each SPX_NIC row that names no device. */
};
typedef struct host host_t;

struct host *host_new(int id, const char *name);
void host_free(void *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(host_t, host_free)

/* Whether its probe finds that a new VM would get no NVLink. */
bool host_is_dead(const struct host *host);

/* By what its probe last said.  Sets *detail to the cause, or to NULL. */
enum exit_status host_judge(const struct host *host, const char **detail);

/* Describes a row in which the template differs from the approved wiring; NULL if none does. */
char *host_unapproved_edit(const struct host *host);

bool host_has_port_on(const struct host *host, const struct plane *plane);

/* Maps wire_key() of each port that 'hosts' are wired to, to how many are. */
GHashTable *hosts_wiring(const GPtrArray *hosts);

/* The address of each leaf that they are wired to, in order.  The texts are copies. */
GPtrArray *hosts_leaves(const GPtrArray *hosts);

/* Gives a problem to each row whose port is, by that table, also another host's. */
void host_blame_shared_ports(struct host *host, GHashTable *cloud_wiring);

/* Whether its PCI_SHORT_ADDRESS is the scheduler's.  The operator may have set another since. */
bool host_is_narrowed(const struct host *host);

/* The operator's PCI_SHORT_ADDRESS for it, or NULL. */
char *host_own_addresses(const struct host *host);

/* Whether that, or else the cluster's (or NULL), lets oned list the device. */
bool host_allows_device(const struct host *host, const char *of_cluster,
                        const struct host_device *device);

/* By what its probe last said.  Only its address tells the bridge from an InfiniBand adapter. */
bool host_has_bridge_at(const struct host *host, pci_address_t address);

/* Whether the device is for the Service VM: an NVSwitch, or the bridge to them. */
bool host_has_switch_at(const struct host *host, pci_address_t address, struct pci_id id);

bool host_has_hidden_device(const struct host *host);

const struct host_device *host_find_device(const struct host *host, pci_address_t address);

/* The model test: random operations on the fake cloud, and a judge who holds it to the promise. */
#pragma once

#include "fake/devices/nmxc.h"
#include "fake/hosts/cloud.h"
#include "util/each.h"

/* ---- test_promise.c */

/* Does something at random.  Returns false if it found nothing to do it to, or oned refused.  A
 * table of them ends with an empty row. */
struct operation {
    const char *name;
    int weight;
    bool (*run)(void);
};

/* All chance comes from here. */
int random_below(int limit);
bool random_percent(int percent);

/* A line for the account of a failure. */
void trace(const char *format, ...) G_GNUC_PRINTF(1, 2);
G_NORETURN void violation(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* What the judge has seen.  A run in which one of them is rare has proved little. */
enum sighting {
    SEEN_START,
    SEEN_REFUSAL,
    SEEN_HOT_ATTACH,
    SEEN_RUNNING_PORT,
    SEEN_PARKED_CLAIM,
    SEEN_ISOLATED_CLAIM,
    SEEN_SUSPENSION,
    SEEN_OVERLAP,
    SEEN_CONVERGENCE,
    SEEN_THAW,
    SEEN_TIMELY_VM,
    SEEN_TIMELY_REPAIR,
    SEEN_TAKEOVER,
    SEEN_GPU_START,
    SEEN_GPUS_APART,
    SEEN_SIBLING,
    SEEN_PLANE_AWAY,
    SEEN_CLEANED_DEVICE,
    N_SIGHTINGS
};

void sight(enum sighting sighting);

/* ---- world.c: the cloud, and what its fakes hold. */

/* Short, since each wait is polled through. */
#define SHORT_TIMEOUTS "sync_timeout = 30\nleaf_timeout = 10\nconnect_timeout = 3\n"

/* Long enough for onefabric to try a device again that it has found to be away. */
#define RETRY_SECONDS 600

#define N_TENANTS 2
#define N_RACKS 2
#define SERVER_ID CLOUD_HOSTS /* The bare-metal server.  The trays come after it. */
#define MOST_HOSTS (SERVER_ID + 7)
#define MOST_PORTS 64

/* A set of fabrics has these bits. */
#define FABRIC_INFINIBAND 1U
#define FABRIC_OF_RACK(rack) (2U << (rack))

/* A set of networks has a bit for each tenant, and this one for any other network. */
#define NETWORK_FOREIGN (1U << N_TENANTS)
#define ANY_TENANT (NETWORK_FOREIGN - 1)

struct world_tenant {
    const char *name;
    int uid;
    int vni;
    int pkey;
    int partition;
    int vnet_id;
};

enum world_port_kind {
    ON_LEAF,
    ON_INFINIBAND,
    ON_RACK /* A tray's GPU. */
};

struct world_port {
    int index;
    enum world_port_kind kind;
    unsigned fabric; /* 0 on a leaf. */
    int host;
    pci_address_t address;
    struct fake_leaf *leaf;
    const char *leaf_port;
    const char *gateway;
    guid_t guid;
    int rack;
    int tray;
    int module;
    const char *name;
};

struct world {
    struct world_tenant tenants[N_TENANTS];
    int n_hosts;
    struct fake_host *hosts[MOST_HOSTS];
    struct fake_machine *machines[MOST_HOSTS]; /* NULL unless it runs VMs. */
    int n_racks;
    struct fake_nmxc *racks[N_RACKS];
    int stranger;   /* A user who has no tenant. */
    GArray *ports;  /* struct world_port */
    GPtrArray *vms; /* struct fake_vm, those that are not done. */
    bool is_calm;   /* No hook is skipped, repeated or killed. */
    bool cleans;    /* It has a clean_command. */
};

extern struct world world;

/* With planes, each two of a host's Ethernet ports are the functions of one NIC. */
void world_start(bool has_planes);
void world_stop(void);
const struct world_port *world_port_at(int host, pci_address_t address);

/* The other port of its NIC, or NULL. */
const struct world_port *world_sibling(const struct world_port *port);
const struct world_port *world_random_port(void);
void world_add_host(struct fake_host *host, struct fake_machine *machine);
void world_add_port(struct world_port port);
void world_add_leaf_port(int host, int nic);

/* A host with an HGX board, or a tray that runs VMs. */
int world_random_hypervisor(void);
bool world_has_board(int host);

/* The networks that traffic on the port reaches. */
unsigned world_networks(const struct world_port *port);
bool world_is_attached(const struct world_port *port, int tenant);
bool world_is_parked(const struct world_port *port);
const char *world_describe(const struct world_port *port);

/* These return an index into world.tenants, or -1. */
int world_tenant_of_user(int uid);
int world_assignee(int host, pci_address_t address);

bool world_is_suspended(int tenant);

/* Plane N is leaf N. */
bool world_plane_is_in_maintenance(int plane);

const struct domain *world_domain(int host, int vm_id);
const struct domain *world_domain_with(int host, pci_address_t address);

/* The VM that oned has booked the device for, or NULL. */
struct fake_vm *world_booked_vm(int host, pci_address_t address);

/* Sets of GPUs have bit N - 1 for module N. */
unsigned world_gpus_of(const GArray *devices);
unsigned world_partition_gpus(int partition);
bool world_partition_is_active(int host, int partition);

#define N_PARTITIONS 15

/* ---- racks.c: the NVL72 racks of the world, and what their partitions hold. */

#define FOREIGN_PARTITION 7

void racks_add(void);
const char *racks_name(int rack);
guint64 racks_uid(const struct world_port *gpu);
unsigned racks_networks(const struct world_port *gpu);
bool racks_has_partition(int rack, int id);
const char *racks_partition_name(int tenant);

/* Each rack has a tray that is not wired. */
guint64 racks_unwired_uid(int rack);

const struct world_port *racks_random_gpu(void);

/* What nvidia-smi prints on that tray now. */
char *racks_sheet(int host);

/* ---- tasks.c: several programs at once, which take turns as the seed says; and their clock. */

#define MOST_TASKS 10

void tasks_start(void);
void tasks_stop(void);

/* Goes on from the fake clock's time. */
void tasks_take_clock(void);
void tasks_step_wall_clock(int seconds);

/* Returns the new task's number.  It runs once the caller yields or waits. */
int tasks_add(void (*run)(void *), void *context);
int tasks_current(void);

/* Returns whether it has ended. */
bool tasks_wait(int task, deadline_t deadline);
void tasks_wait_for_all(void);

/* Until it has ended, or any task is frozen. */
void tasks_wait_for_freeze(int task);

/* No thread of the calling task runs for so long, or until tasks_thaw(). */
void tasks_freeze(int seconds);
void tasks_thaw(void);

/* A place where another may go on: each call to oned, a host or a device. */
void tasks_yield(void);

/* Stays the same for as long as no other task runs. */
int tasks_turn(void);
bool tasks_is_alone(void);

/* ---- drivers.c: OpenNebula's drivers, with the real hooks and gate. */

void drivers_start(void);
void drivers_stop(void);

/* Runs one of the state hooks that wait, in no order.  False if none does. */
bool drivers_run_state_hook(void);

/* ---- faults.c */

extern const struct operation fault_operations[];

void faults_start(void);

/* Returns whether the call arrives. */
bool faults_begin_call(const char *call);

/* An outage lasts so many operations.  The second counts them down, and tells of its end. */
int faults_random_duration(void);
bool faults_ends_now(int *operations, int passed);

/* After each operation: ends the faults whose time is up. */
void faults_age(void);
void faults_end_all(void);
bool faults_afflict_host(int host);

/* A host hangs in one of several ways. */
void faults_hang_host(int host);
void faults_hang_leaf(int leaf);
void faults_hang_fabric(void);
bool faults_set_clock(void);
void faults_edit_port(const struct world_port *port, bool opens);

/* Around a run of one of our programs, which may be killed part of the way: none of its later
 * calls arrives.  The second returns whether it was. */
void faults_begin_program(void);
bool faults_end_program(void);

/* ---- rack_faults.c */

/* Only for a world that has racks, as are these orders. */
extern const struct operation rack_fault_operations[];
extern const struct operation rack_order_operations[];

void rack_faults_start(void);
void rack_faults_age(int passed);
void rack_faults_hang(int rack);
void rack_faults_edit_gpu(const struct world_port *gpu, int tenant, bool opens);

/* Whether the host's wiring is that of a tray that has been replaced since. */
bool rack_faults_has_old_wiring(int host);
void rack_faults_note_import(int host);

/* The administrator undoes what sync leaves alone: others' partitions, and GPUs that are not wired.
 */
void rack_faults_clear_up(void);

/* ---- cleanings.c */

extern const struct operation cleaning_operations[];

void cleanings_start(void);

/* A hook or the gate has let the VM have the device. */
void cleanings_judge_use(const struct fake_vm *vm, int host, pci_address_t address);

/* Each run that has started succeeds. */
void cleanings_finish_all(void);

/* ---- freezes.c: one program at a time. */

/* A program of the task is to freeze, at some call from the one that takes a host's lock. */
void freezes_plan(int task, int seconds);
bool freezes_is_planned(int task);
void freezes_pass_on(int task);

/* Returns whether it was yet to come. */
bool freezes_cancel(void);

void freezes_before_call(const char *call);
void freezes_end_program(void);

/* ---- lives.c: what users ask of oned. */

enum recovery {
    RECOVER_FAILURE,
    RECOVER_SUCCESS,
    RECOVER_RETRY,
    RECOVER_DELETE,
    RECOVER_RECREATE
};

extern const struct operation life_operations[];

void lives_append_device(GString *text, pci_address_t address);

/* Lets the VM's drivers run until it is at rest. */
void lives_finish(struct fake_vm *vm);

/* oned's monitoring learns which domains run. */
bool lives_monitor(void);

/* ---- orders.c: what the operator asks of onefabric. */

extern const struct operation order_operations[];

bool orders_sync(void);

/* Ends all faults, and wants one sync to mend all. */
void orders_converge(void);

/* ---- trials.c: healthy work beside what hangs.  They need a cloud that has converged. */

void trials_run(int count);

/* ---- judge.c: it reads only the fakes, and calls nothing of onefabric. */

void judge_start(void);
void judge_stop(void);

/* Grows with each call, to tell what came before what. */
int judge_moment(void);

/* A domain is about to start with 'devices', after a check that began at that moment, or with -1
 * after none. */
void judge_domain_starts(const struct fake_vm *vm, int host, const GArray *devices, int began);

/* 'began' is when the hook that approved it began, or -1 if none did. */
void judge_port_attached(const struct fake_vm *vm, int host, pci_address_t address, int began);

/* The VM's virtual NICs have changed, past the hooks unless 'checked'. */
void judge_nics_changed(const struct fake_vm *vm, int host, bool checked);

/* Those that end what is owed to a running VM. */
void judge_vm_leaves(const struct fake_vm *vm);
void judge_port_detaching(int host, pci_address_t address);
void judge_owner_changed(const struct fake_vm *vm);

/* Someone else has changed it.  A port may be in 'networks' until onefabric has seen to it. */
void judge_port_disturbed(const struct world_port *port, unsigned networks);
void judge_gpus_disturbed(int host);

/* Around a command that changes the tenant.  'suspended' is what it reported as done. */
int judge_order_begins(int tenant, bool touches_networks);
void judge_order_ends(int tenant, int began, bool suspended);

/* Around a command that starts or ends the maintenance of a plane. */
void judge_maintenance_begins(int plane);
void judge_maintenance_ends(int plane);

/* What must hold after every step. */
void judge_step(void);

/* Claims that onefabric made while nothing else happened. */
void judge_claims_parked(const struct world_port *port);
void judge_claims_attached(const struct world_port *port, int tenant);
void judge_claims_suspended(int tenant);
void judge_claims_isolated(int host);

/* Whether sync is not to mend this running VM: its tenant is in doubt, or its GPUs are trapped. */
bool judge_needs_restart(const struct fake_vm *vm);

/* Each running VM has what is its own, and all else is parked. */
void judge_converged(void);

/* A small wired cloud on all the fakes, under a temporary ONE_LOCATION.
 *
 *     cloud_start();
 *
 *     struct fake_vm *vm = cloud_vm(cloud.alice, "gpu1-4 nic0 nic1");
 *
 *     assert_true(cloud_boot(vm, 0));
 *     assert_string_equal(cloud_port(0, 0), "alice");
 *     cloud_stop();
 *
 * Hosts 0 to 2 are gpu01 to gpu03.  Each enforces, and has an HGX board and four SuperNICs.  NIC N
 * of host H is cabled to leaf N % 2, port swp(H + 1)s(N / 2).  The wiring is approved, and the
 * ports are parked.  Users alice and bob each have a tenant of their name, and a vNet "NAME-net"
 * whose SPX_VNI selects it. */
#pragma once

#include "fake/clock.h"
#include "fake/devices/fabric.h"
#include "fake/devices/leaf.h"
#include "fake/devices/nmxc.h"
#include "fake/hosts/hosts.h"
#include "fake/oned/oned.h"
#include "sync/sync.h"

#define CLOUD_HOSTS 3
#define CLOUD_LEAVES 2
#define CLOUD_NICS 4
#define CLOUD_ALICE_VNI 10100
#define CLOUD_BOB_VNI 10200
#define CLOUD_HCAS 2
#define CLOUD_ALICE_PKEY 0x0101
#define CLOUD_BOB_PKEY 0x0102
#define CLOUD_MAX_RACKS 8
#define CLOUD_ALICE_PARTITION 1001
#define CLOUD_BOB_PARTITION 1002

#define CLOUD_GPU(module) ((pci_address_t)(0x80 + (module)) << 8) /* 1 to 8 */
#define CLOUD_NIC(n) ((pci_address_t)(0x18 + (n)) << 8)
#define CLOUD_HCA(n) ((pci_address_t)(0x40 + (n)) << 8)
#define CLOUD_GUID(host, n) ((guid_t)0xa088c20300010000 + 0x100 * (guid_t)(host) + (n))
#define CLOUD_NVSWITCH(n) ((pci_address_t)(0x07 + (n)) << 8) /* 0 to 3 */

struct fake_cloud {
    char *directory;
    struct settings *settings;
    struct one *one;
    struct sync sync; /* As a command on the front-end has it, but without 'cloud_wiring'. */

    struct fake_host *hosts[CLOUD_HOSTS];
    struct fake_machine *machines[CLOUD_HOSTS];
    struct fake_leaf *leaves[CLOUD_LEAVES];   /* 192.0.2.21 and 192.0.2.22 */
    struct fake_fabric *fabric;               /* NULL until cloud_add_fabric(). */
    struct fake_nmxc *racks[CLOUD_MAX_RACKS]; /* Those of cloud_add_rack(). */
    int alice;                                /* The users' ids. */
    int bob;

    bool has_planes;
    bool hooks_run_on_host; /* Else on the front-end, with the host's key. */
    GPtrArray *report;      /* What the latest hook, verify or repair found. */
};

extern struct fake_cloud cloud;

/* Starts the fake clock, oned, hosts, leaves and system log afresh. */
void cloud_start(void);
void cloud_stop(void);

/* The same with two planes: NICs 0 and 1 are the functions of one card, and 2 and 3 of another.  So
 * leaf 0 is plane 0, and leaf 1 is plane 1. */
void cloud_start_with_planes(void);

/* CLOUD_NIC(), in either kind of cloud. */
pci_address_t cloud_nic(int nic);

/* The IP address of one end of that NIC's link. */
const char *cloud_link_address(int host, int nic, bool of_leaf);

/* cloud_start() and cloud_stop(), for cmocka_unit_test_setup_teardown(). */
int cloud_setup(void **state);
int cloud_teardown(void **state);
#define CLOUD_TEST(name) cmocka_unit_test_setup_teardown(name, cloud_setup, cloud_teardown)

/* Replaces the test's lines in onefabric.conf, and loads the settings anew. */
void cloud_configure(const char *lines);

/* After a fabric's or a domain's file has changed. */
void cloud_reload_settings(void);

/* Approves the rows that the host's template has now. */
void cloud_approve_wiring(struct fake_host *host);

/* Sets the host's mode, and what its monitoring says of it. */
void cloud_set_mode(int host, enum mode mode);

/* Each host's monitor agent, which reports at once. */
void cloud_monitor(struct fake_machine *machine);

/* Adds the InfiniBand fabric "ib", two wired HCAs to each host, and a PKey to alice and to bob. */
void cloud_add_fabric(enum fake_fabric_kind kind);

/* Adds the NVLink domain "rack1", then "rack2" and so on, without its default partition.  Each tray
 * is a host that enforces and has four wired GPUs, such as "rack1-tray00".  Alice and bob get a
 * partition's id, with 56 multicast groups. */
struct fake_nmxc *cloud_add_rack(int trays);

/* Racks and trays count from 0, and modules from 1. */
struct fake_host *cloud_tray(int rack, int tray);
pci_address_t cloud_tray_gpu(int module);

/* Adds a bare-metal server that enforces, with NIC 0 on swp(ID + 1)s0 of leaf 0. */
struct fake_host *cloud_add_server(const char *name);

/* Turns a host, such as a tray, into a bare-metal server that enforces. */
void cloud_make_server(struct fake_host *host);

/* Wires that SuperNIC to a parked port.  The caller approves the wiring. */
void cloud_add_nic(struct fake_host *host, int nic);

/* A tenant's document.  fake_update() changes it. */
struct fake_object *cloud_tenant(const char *name);

/* All hosts as the library reads them (struct host). */
GPtrArray *cloud_read_hosts(void);

/* The audit log's records that match 'filter', which is taken and may be NULL. */
json_t *cloud_audit(json_t *filter);

/* ---- VMs.  These move a VM with fake_vm_put(), and run the hooks that OpenNebula would, but no
 * state hook.  A VM that moves by a call to oned, such as one.vm.action, passes the same hooks. */

/* Gives the fake oned those hooks as its drivers.  cloud_start() does this. */
void cloud_install_drivers(void);

/* On hold.  'devices' has words such as gpu5, gpu1-4, nic0, hca1 and nvswitch0, or for a tray's
 * GPUs gb2 and gb1-4; any other word is the name of a vNet on which it gets a virtual NIC. */
struct fake_vm *cloud_vm(int uid, const char *devices);

/* Returns whether it runs.  If it is refused, it is in BOOT_FAILURE and 'report' says why. */
bool cloud_boot(struct fake_vm *vm, int host);
bool cloud_boot_on(struct fake_vm *vm, struct fake_host *host);

/* cloud_vm() and cloud_boot().  Aborts if it is refused. */
struct fake_vm *cloud_run(int uid, int host, const char *devices);
struct fake_vm *cloud_run_on(int uid, struct fake_host *host, const char *devices);

/* Ends its domain, runs the clean hook, and leaves it in 'condition': POWEROFF or DONE, for one. */
void cloud_halt(struct fake_vm *vm, const char *condition);

/* What the VM's host asks for at a hook or at the gate. */
enum exit_status cloud_hook(struct fake_vm *vm, enum event event);

/* The state hook's sync, for the VM as it is now. */
enum exit_status cloud_state_hook(struct fake_vm *vm);

/* ---- The whole cloud.  These return the report's status. */

enum exit_status cloud_verify(void);

/* A survey and its repair, without the brake of 'onefabric sync'. */
enum exit_status cloud_repair(void);

/* ---- What the devices do. */

/* "parked"; the tenant in whose VNI the port is up; or else its VRF and "up" or "down".  The text
 * lasts for ever, as do those below. */
const char *cloud_port(int host, int nic);

/* "swp1s0", and "192.0.2.21 swp1s0" as findings have it. */
const char *cloud_port_name(int host, int nic);
const char *cloud_port_key(int host, int nic);

/* Every active partition and every port that is not parked, by host: "gpu01: p1 nic0=alice; gpu02:
 * nic3=bob hca0=0x0102".  It is empty for an idle cloud. */
const char *cloud_fabric(void);

/* Of all leaves together. */
int cloud_applies(void);

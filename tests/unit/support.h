/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's has no arguments; ours comes next. */
#undef fail

#include "model/desired.h"
#include "planes/ethernet/networks.h"
#include "planes/ethernet/roles.h"
#include "planes/infiniband/networks.h"
#include "planes/infiniband/roles.h"
#include "util/each.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

/* A file of captured data.  Skips the test where the captures are absent. */
char *sample(const char *path);
json_t *sample_json(const char *path);

/* Single quotes stand for double ones. */
json_t *json_of(const char *text);

/* The address 0000:BUS:00.0. */
#define AT(bus) ((pci_address_t)(bus) << 8)

enum {
    ALICE = 2,
    BOB = 3,
    NOBODY = 4
};

#define NIC AT(0x18)
#define NVSWITCH AT(0x07)
#define GPU(module) AT(0x80 + (module))

/* Host 0, with NIC on swp1s0, an NVSwitch and GPUs 1 to 8.  Tenant alice has VNI 100, bob 200. */
struct snapshot *world_new(void);

/* An active VM on that host. */
struct vm *world_add_vm(struct snapshot *world, int id, int uid, int lcm_state);

/* Puts the device in the VM and books it in the host. */
void world_give(struct snapshot *world, struct vm *vm, pci_address_t address);

/* Starts a domain with the VM's devices. */
void world_run(struct snapshot *world, const struct vm *vm);

/* desired_state() at a site that has no settings but 'fabric_nics'. */
GPtrArray *desired_compute(const struct snapshot *world, struct trigger trigger,
                           const char *fabric_nics);

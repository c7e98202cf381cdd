/* Tenants who ask for GPUs in the fake cloud, and the scheduler and state hook that serve them. */
#pragma once

#include "fake/oned/rank.h"
#include "placement/site.h"
#include "unit/tenant/operator.h"

#define NIC_ENTRY "PCI=[DEVICE=\"a2dc\"]\n"

#define SCHEDULER_TEST(name)                                                                       \
    cmocka_unit_test_setup_teardown(name, scheduler_setup, scheduler_teardown)
#define PLANES_TEST(name)                                                                          \
    cmocka_unit_test_setup_teardown(name, scheduler_setup_planes, scheduler_teardown)
int scheduler_setup(void **state);
int scheduler_setup_planes(void **state);
int scheduler_teardown(void **state);

struct placer test_placer(void);

/* The re-pinning of the state hook, for each change of state so far and each that follows. */
void run_hooks(void);
void lose_hooks(void);

/* On hold, until the next round.  'more' is template text. */
struct fake_vm *request(int uid, int gpus, const char *more);
void act(const struct fake_vm *vm, const char *action);
void deploy(const struct fake_vm *vm, int host);

/* Releases those VMs and runs a round, without the state hooks.  Carries out the plan that is left,
 * and returns it as words VM:HOST. */
const char *schedule(void);

/* The same for an input that oned has written earlier. */
const char *schedule_input(const char *input);

/* What the latest round wrote for oned, and what that makes the VM's SCHED_MESSAGE. */
const char *scheduler_log(void);
const char *message_for(const struct fake_vm *vm);

/* Its condition and its devices in the guest's order: "RUNNING g1 g3 n0". */
const char *describe(const struct fake_vm *vm);

/* Its host too, while it has one: "gpu02 RUNNING g1 g3 n0". */
const char *locate(const struct fake_vm *vm);
const char *pinning_steps(void);
const char *error_of(const struct fake_vm *vm);

/* Has oned refuse each call of 'method'; with NULL, none. */
void refuse(const char *method);

/* The free devices that oned does not list on a host, and its PCI_SHORT_ADDRESS or "". */
guint count_unlisted(int host);
const char *short_addresses_of(int host);

/* What the tests of sync share. */
#pragma once

#include "fake/hosts/cloud.h"
#include "unit/support.h"

/* The fake cloud without the partitions that monitoring reports.  Sync must not need them, and
 * they are a third of each host's XML. */
int sync_test_setup(void **state);
#define SYNC_TEST(name) cmocka_unit_test_setup_teardown(name, sync_test_setup, cloud_teardown)

#define assert_fabric(text) assert_string_equal(cloud_fabric(), text)

/* The details of all findings in cloud.report, a line each.  The text lasts for ever. */
const char *said(void);

/* The finding in cloud.report for that device.  The test fails if there is none. */
const struct finding *found(const char *device);

/* Boots a new VM that must be refused, and returns said(). */
const char *refusal(int uid, int host, const char *devices);

/* 'member' of each audit record that matches 'filter', joined by commas.  The filter is JSON with '
 * for ". */
const char *audited(const char *member, const char *filter, ...) G_GNUC_PRINTF(2, 3);

void give_vm(struct fake_vm *vm, int uid);

/* The guest ends without a word to OpenNebula, which notices later and runs no hook. */
void vanish(struct fake_vm *vm, const char *condition);

/* An administrator opens the port in a VRF. */
void move_port(int host, int nic, const char *vrf);

void set_leaf_down(int leaf, bool down);

/* A new VM that oned has in BOOT, and for which no hook has run. */
struct fake_vm *booting(int uid, int host, const char *devices);

/* The path of a file in any queue, or NULL.  'name' is a pattern. */
char *find_in_queues(const char *name);

/* Boots and ends a VM, so that its queue exists. */
void make_queue(const char *devices);

/* Takes the lock of the only queue, and returns its file. */
int lock_queue(void);

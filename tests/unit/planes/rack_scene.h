/* What the tests of NVLink partitions share: the fake cloud with one rack of three trays. */
#pragma once

#include "unit/planes/findings.h"

extern struct fake_nmxc *rack;

#define assert_partitions(text) assert_string_equal(fake_nmxc_partitions(rack), text)

int rack_setup(void **state);
#define RACK_TEST(name) cmocka_unit_test_setup_teardown(name, rack_setup, runner_teardown)

guint64 uid_at(int tray, int module);

/* As findings name the GPU that is there now.  The text lasts for ever, as does the next. */
const char *key_at(int tray, int module);

/* Boots a new VM that must be refused, and deletes it.  Returns the name of the cause, then the
 * details of the findings. */
const char *refusal_on(int uid, int tray, const char *devices);

struct fake_vm *run_on_tray(int uid, int tray, const char *devices);

/* Turns a tray into a server that runs no VMs. */
void make_bare_metal(int tray);

void set_faults(struct fake_nmxc_faults faults);
int rack_writes(void);

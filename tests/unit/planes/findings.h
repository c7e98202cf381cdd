/* What the tests of whole transactions share. */
#pragma once

#include "unit/jobs/runner.h"

#define assert_fabric(text) assert_string_equal(cloud_fabric(), text)
#define assert_runs(...) check_status(run(__VA_ARGS__), STATUS_OK, __FILE__, __LINE__)
#define assert_fails(...) check_status(run(__VA_ARGS__), STATUS_FAILED, __FILE__, __LINE__)
#define assert_unknown(...) check_status(run(__VA_ARGS__), STATUS_UNKNOWN, __FILE__, __LINE__)
void check_status(enum exit_status status, enum exit_status wanted, const char *file, int line);

/* The fake cloud without the partitions that monitoring reports, which are slow to parse and which
 * no plane reads. */
int transaction_setup(void **state);
#define TRANSACTION_TEST(name)                                                                     \
    cmocka_unit_test_setup_teardown(name, transaction_setup, runner_teardown)

/* Boots a new VM on host 0 that must be refused, and deletes it.  Returns the devices and details
 * of the findings, a line each.  The text lasts for ever. */
const char *refusal(int uid, const char *devices);

/* Of the finding on that device in the latest job. */
const char *verdict_of(const char *device);
const char *detail_of(const char *device);

/* Returns the path of a new file in the cloud's directory, which only its owner can read. */
const char *write_private_file(const char *name, const char *text);

/* Registers bare-metal servers from a sheet, and has them enforce. */
void import_servers(const char *sheet);

/* A user without a tenant.  Returns the id. */
int add_user(const char *name);

/* An operator who types commands in the fake cloud. */
#pragma once

#include "fake/hosts/cloud.h"

#define NORTH_SOUTH_POOLS "vlan_pool = 100-199\nvnet_phydev = uplink\n"

/* Runs the job of a command such as "tenant create erin", and returns its exit status.  'input' is
 * the file "-". */
enum exit_status operate(const char *format, ...) G_GNUC_PRINTF(1, 2);
enum exit_status operate_on(const char *input, const char *command);

/* Of the last command: its JSON or NULL, and its warnings and error or "". */
const json_t *last_result(void);
const char *last_complaint(void);

/* Fails the test, with the complaint, unless the command succeeds. */
#define must(...) check_status(operate(__VA_ARGS__), STATUS_OK, "", __FILE__, __LINE__)
#define must_fail(status, phrase, ...)                                                             \
    check_status(operate(__VA_ARGS__), status, phrase, __FILE__, __LINE__)
void check_status(enum exit_status status, enum exit_status wanted, const char *phrase,
                  const char *file, int line);

/* A new reference to its row in 'tenant list', or NULL. */
json_t *listed_tenant(const char *name);

/* A user in a new group of that name, which has the rights of the default VDC. */
struct fake_user *add_user_with_group(const char *name);

/* Forgets the last command, and stops the cloud. */
int operator_teardown(void **state);

/* Whether to cut at every call, and not at a sample of them: EVERY_CALL=1. */
bool cuts_every_call(void);

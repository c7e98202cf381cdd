/* Steps that several tests of jobs take. */
#pragma once

#include "unit/jobs/runner.h"

/* Fails the test, with the command's complaints, unless it succeeds. */
#define assert_runs(...) check_success(run(__VA_ARGS__), __FILE__, __LINE__)
void check_success(enum exit_status status, const char *file, int line);

/* A member of the last report's finding about 'device'. */
const char *finding_text(const char *device, const char *key);

/* "DEVICE: DETAIL" for each finding of a VM whose boot on gpu01 must be refused.  It is then
 * terminated. */
const char *refusal(int uid, const char *devices);

/* A user in a new group of the same name.  Returns the user's id. */
int add_user(const char *name);

enum exit_status import_sheet(const char *sheet, const char *options);
const char *export_sheet(void);

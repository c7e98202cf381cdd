/* Runs jobs on the fake cloud, and keeps all that they say. */
#pragma once

#include "unit/support.h"

#include "fake/hosts/cloud.h"
#include "jobs/list.h"

struct job_run {
    /* A test may set these two before a run, which forgets them. */
    const char *input; /* The file "-". */
    char answer;       /* 'y' or 'n'; with neither, nobody can be asked. */

    struct job_call *call;
    const json_t *json;
    GString *complaints; /* A line for each, and last the error that the job ended with. */
    GString *questions;
    int previewed_rows;
};

extern struct job_run last;

/* Takes a command as a shell would split it, and returns its exit status. */
enum exit_status run(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The report's CSV. */
const char *last_csv(void);

/* Those 'keys' of each object in the JSON's member 'list': "a b; c d".  Null is "-". */
const char *last_rows(const char *list, const char *keys);

/* The object in that list that has 'value' in 'key'.  Fails the test if there is none. */
const json_t *last_row(const char *list, const char *key, const char *value);

int runner_teardown(void **state);
#define JOB_TEST(name) cmocka_unit_test_setup_teardown(name, cloud_setup, runner_teardown)

/* A client of a daemon in this process, which holds every reply to the OpenAPI document.  The
 * daemon has no threads of its own: a test runs its worker and its background sync step by step.
 *
 * JSON is written with ' for ".  All that these functions return lasts until the test's end. */
#pragma once

#include "unit/support.h"

#include "../server/background.h"
#include "../server/link_reading.h"
#include "../server/server.h"
#include "fake/hosts/cloud.h"

#define V1 "/api/v1"
#define NO_USER ""

struct test_daemon {
    struct settings *settings;
    struct server *server;
    struct background_sync *background;
    struct link_reading_timer links;
    const char *operator_token;
};

/* The one that is asked. */
extern struct test_daemon *api;

/* Starts another daemon with these settings, which the jobs get too, and has it be asked. */
struct test_daemon *serve(const char *settings);

/* Starts the fake cloud and a daemon. */
int client_setup(void **state);
int client_teardown(void **state);
#define API_TEST(name) cmocka_unit_test_setup_teardown(name, client_setup, client_teardown)

struct question {
    const char *method;
    const char *uri;
    const char *body;    /* JSON, or NULL. */
    const char *raw;     /* Or the body as it is sent. */
    const char *as;      /* The Authorization header, or NO_USER.  By default the operator's. */
    const char *key;     /* Its Idempotency-Key. */
    bool async;          /* Else it waits for an operation, which only another thread can end. */
    const char *headers; /* More of them, as JSON, in lower case. */
    const char *peer;
};

struct answer {
    int status;
    const char *text;
    json_t *json; /* NULL if it is no JSON. */
    json_t *headers;
};

struct answer *send_question(struct question question);
#define ask(...) send_question((struct question){.method = __VA_ARGS__})

/* Asks for a change without waiting, lets the worker carry it out, and asks again with the same
 * Idempotency-Key.  So the answer is that of a request that has waited. */
struct answer *send_change(struct question question);
#define change(...) send_change((struct question){.method = __VA_ARGS__})

/* The JSON of a GET that must succeed, as the operator. */
json_t *get(const char *uri);

/* Carries out all open operations. */
void work(void);

/* Moves the clock past the daemon's cache and the pause between two rounds. */
void let_cache_expire(void);

/* Does all the work of a round of the background sync, which must be due. */
void run_round(void);

/* Moves the clock to the next period, does a round of the background sync, and returns /health. */
json_t *next_round(void);

/* Lets a link_interval pass, with a round of the background sync, and has all links read. */
void read_links(void);

/* Values of the Authorization header.  The first must succeed. */
const char *log_in(const char *user, const char *secret);
const char *basic(const char *user, const char *secret);

/* The outcome of a command, such as "verify --tenant alice --json". */
json_t *typed(const char *command);

const char *keep_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Takes 'value'. */
json_t *keep_json(json_t *value);

/* The member at 'path' of each object, with spaces between: texts as they are, the rest as JSON. */
const char *column(const json_t *array, const char *path);

/* The same for several members of one object; 'paths' has spaces between. */
const char *members(const json_t *object, const char *paths);

#define assert_members(object, paths, wanted) assert_string_equal(members(object, paths), wanted)
#define assert_column(array, path, wanted) assert_string_equal(column(array, path), wanted)
#define assert_same_json(a, b) check_same_json(a, b, __FILE__, __LINE__)
#define assert_status(answer, status) check_answer(answer, status, NULL, __FILE__, __LINE__)
#define assert_refused(answer, status, phrase)                                                     \
    check_answer(answer, status, phrase, __FILE__, __LINE__)

void check_same_json(const json_t *a, const json_t *b, const char *file, int line);

/* Returns the answer's JSON. */
json_t *check_answer(const struct answer *answer, int status, const char *phrase, const char *file,
                     int line);

/* Errors.  The code says what kind of failure it was; the top level turns it into an exit
 * status. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define FABRIC_ERROR (fabric_error_quark())

enum fabric_error {
    ERROR_FAILED,    /* A definite "no". */
    ERROR_USAGE,     /* Wrong arguments or settings. */
    ERROR_UNKNOWN,   /* Could not read or could not tell. */
    ERROR_NOT_FOUND, /* The other side says that the object does not exist. */
    ERROR_RETRY,     /* Unknown, and likely to pass: a cut connection, a daemon that is starting. */

    ERROR_NOT_LEADER, /* Unknown here; another front-end may know. */
};

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_UNKNOWN = 3,
    STATUS_NOT_LEADER = 75, /* Only from a front-end's 'sync' action to a host. */
};

#define error_set(error, code, ...) g_set_error(error, FABRIC_ERROR, code, __VA_ARGS__)

/* For 'return fail(...)' in a function that returns bool. */
#define fail(error, code, ...) (error_set(error, code, __VA_ARGS__), false)

GQuark fabric_error_quark(void);
bool error_is(const GError *error, enum fabric_error code);
enum exit_status error_exit_status(const GError *error);

/* Prints 'error' on stderr under the program's name and returns its exit status. */
enum exit_status error_report(const GError *error);

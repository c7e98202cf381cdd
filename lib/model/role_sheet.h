/* How 'wiring import' reads a role's own columns.  A role without this is still read, by the names
 * of its columns.  No function here does I/O. */
#pragma once

#include "model/wiring.h"

struct role_column {
    const char *noun; /* For a message: "GUID". */

    /* Patterns for a heading's letters and digits, in lower case.  A sure one wins over a likely
     * one.  One of them must fit the name of the column; 'likely' may be NULL. */
    const char *sure;
    const char *likely;

    bool is_optional;

    /* Optional.  What a cell that a tool or a spreadsheet has written means, in the form that the
     * role's 'parse' takes.  The error says how to get the right value. */
    char *(*read)(const char *cell, GError **);
};

struct role_sheet {
    /* One for each of the role's attributes.  The first tells its rows from those of others. */
    struct role_column columns[WIRE_MAX_VALUES];

    /* Optional.  What must have happened to the hardware if a device's row changes so, or NULL.
     * Both rows are of this role, and have no problem.  Equal texts of a host are told once. */
    char *(*explain_change)(const struct wire *old, const struct wire *new);
};

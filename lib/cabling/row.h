/* One cable as somebody wrote it down, not yet checked. */
#pragma once

#include "cabling/columns.h"
#include "util/json.h"

#define ROWS_MAX 131072

/* What a number means where a host is expected. */
enum host_number {
    NUMBER_IS_ID,         /* Or a name, if no host has that id. */
    NUMBER_IS_NAME_OR_ID, /* The name goes first. */
    NUMBER_IS_NAME,
};

enum row_fate {
    ROW_USED,
    ROW_ASIDE,   /* It is surely no NIC's row, so it is skipped. */
    ROW_UNKNOWN, /* It lacks something or names something unknown.  The operator may skip it. */
    ROW_WRONG,
};

struct row {
    char *origin;              /* "line 7", "template 3". */
    char *cells[COLUMN_COUNT]; /* NULL if empty. */
    bool has_ends;
    enum host_number host_number;
    bool lacks_address; /* Its file has no place for NIC addresses, so an empty one is no fault. */
    enum row_fate fate;
    const char *reason; /* For the fate.  A row that is used may have a warning here. */
    char *own_reason;   /* Holds a reason that was composed for this row, or is NULL. */
};

/* An array of struct row. */
GPtrArray *rows_new(void);

/* Takes 'origin', and copies the cells without the space around them. */
struct row *rows_add(GPtrArray *rows, char *origin, const char *const cells[COLUMN_COUNT]);

bool rows_check_limit(const GPtrArray *rows, GError **error);

/* The first reason not to use a row counts.  It must outlast the row. */
void row_mark(struct row *row, enum row_fate fate, const char *reason);

/* The hosts' ports that planes_discover() found new by a key of their own, such as a GUID.  That
 * comes from a host's own sysfs, where no tenant has a say. */
GPtrArray *rows_from_discovery(const json_t *ports);

/* The cell that gives that attribute, or NULL. */
const char *row_cell(const struct row *row, const char *attribute);

/* The role whose row this is, by the cells that are filled in. */
const struct port_role *row_role(const struct row *row);

/* Reads it as a row of that role. */
struct wire *row_to_wire(const struct row *row, pci_address_t address);

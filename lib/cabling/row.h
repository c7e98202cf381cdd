/* One cable as somebody wrote it down, not yet checked. */
#pragma once

#include "model/wiring.h"
#include "util/json.h"

enum column {
    COLUMN_HOST,
    COLUMN_DEVICE,
    COLUMN_NIC_IP,
    COLUMN_LEAF,
    COLUMN_PORT,
    COLUMN_GUID, /* From here on they are optional, and count only in a row without a NIC address.
                  */
    COLUMN_PEER,
    COLUMN_ROLE,
    COLUMN_COUNT
};

struct row {
    char *origin;              /* "line 7", "template 3". */
    char *cells[COLUMN_COUNT]; /* NULL if empty. */
};

/* An array of struct row. */
GPtrArray *rows_new(void);

/* Takes 'origin', and copies the cells without the space around them. */
void rows_add(GPtrArray *rows, char *origin, const char *const cells[COLUMN_COUNT]);

/* The ports that planes_discover() found new by their GUID.  That comes from a host's own sysfs,
 * where no tenant has a say. */
GPtrArray *rows_from_discovery(const json_t *ports);

/* The wiring attribute that a column gives; NULL for the host and the device. */
const char *column_attribute(enum column column);

/* The role whose row this is, by the cells that are filled in. */
const struct port_role *row_role(const struct row *row);

/* Reads it as a row of that role, with 'leaf' in place of its own cell. */
struct wire *row_to_wire(const struct row *row, pci_address_t address, const char *leaf);

/* The columns that a file of cabling can have.  Those of a cable to a leaf are fixed, and the
 * planes' roles supply the others. */
#pragma once

#include "model/role_sheet.h"

#define OWN_COLUMNS_MAX 16 /* Of all roles together. */

/* The columns of one side, in a file that has the host at either end of a cable. */
enum end_column {
    END_DEVICE,
    END_PORT,
    END_IP,
    END_PCI,
    END_MANAGEMENT,
    END_COUNT
};

enum column {
    COLUMN_HOST,
    COLUMN_DEVICE,
    COLUMN_NIC_IP,
    COLUMN_LEAF,
    COLUMN_PORT,

    /* The roles' own columns and the name of a role count only in a row without a NIC address. */
    COLUMN_OWN,
    COLUMN_ROLE = COLUMN_OWN + OWN_COLUMNS_MAX,

    COLUMN_INTERFACE, /* It stands in for the device. */
    COLUMN_A,
    COLUMN_Z = COLUMN_A + END_COUNT,
    COLUMN_COUNT = COLUMN_Z + END_COUNT
};

struct own_column {
    const struct port_role *role;
    const struct wire_attribute *attribute;
    bool is_key; /* It is the role's first. */
    struct role_column form;
};

/* NULL for a fixed column, and for one that no role has taken. */
const struct own_column *column_own(enum column column);

/* The wiring attribute that a column gives, or NULL. */
const char *column_attribute(enum column column);

/* -1 if no column gives it. */
int column_of_attribute(const char *attribute);

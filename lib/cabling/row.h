/* One cable as somebody wrote it down, not yet checked. */
#pragma once

#include "util/error.h"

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

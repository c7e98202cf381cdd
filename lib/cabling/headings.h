/* Which cell of a sheet's header is which column.  No I/O. */
#pragma once

#include "cabling/row.h"

#define NO_PLACE (-1)

/* What the operator has said of a sheet. */
struct sheet_options {
    const char *default_host;           /* Of all rows, if there is no column for that. */
    const char *headings[COLUMN_COUNT]; /* NULL if it is to be recognised, empty if it is absent. */
};

/* Takes "NAME=HEADING", to which 'options' then point. */
bool headings_assign(struct sheet_options *options, const char *assignment, GError **error);

struct header {
    int places[COLUMN_COUNT]; /* Of each column among the cells, or NO_PLACE. */
    int count;                /* Of the columns that were found, even if it is no whole header. */
    bool has_ends;
    bool lacks_addresses;
    enum host_number host_number;
};

/* Whether 'cells' are a header.  'above' is the row before them, which may name the two sides. */
bool headings_read(const struct sheet_options *options, const GPtrArray *above,
                   const GPtrArray *cells, struct header *header, GError **error);

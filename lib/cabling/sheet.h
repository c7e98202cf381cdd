/* The cabling sheet, as a spreadsheet saves it.  No I/O. */
#pragma once

#include "cabling/row.h"

#define SHEET_MAX_BYTES (32 << 20)

/* The rows below the header, which is the first row that names the columns.  Unless the sheet has
 * a host column, they are all of 'default_host'. */
GPtrArray *sheet_read(const char *text, const char *default_host, GError **error);

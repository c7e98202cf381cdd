/* The result of the host's action "audit".  No I/O. */
#pragma once

#include "planes/nvswitch/board.h"

#define NO_MATRIX "this board gives no routing matrix"

/* The board, with nvswitch-audit's 'output' and the verdict on it.  Behind a bridge that tool has
 * no device to read, so there only output that shows a route is believed. */
json_t *audit_to_json(const struct board *board, const char *output, bool has_bridge);

/* Whether the board has none to give, which is no fault. */
bool audit_lacks_matrix(const json_t *audit);

/* Finding the bridge of a B200 or B300 board, for the programs that are not root. */
#pragma once

#include "util/error.h"

/* Needs root, and gives it up before it writes.  On any other board it does nothing. */
bool find_and_record_bridge(GError **error);

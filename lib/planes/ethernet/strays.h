/* What a leaf has that no host's wiring accounts for.  No I/O. */
#pragma once

#include "model/report.h"
#include "planes/ethernet/tree.h"

/* Replaces the findings in 'report' with those on the rest of the leaf at 'address'. */
void strays_report(const char *address, const struct tree *tree, const json_t *fragment,
                   GHashTable *cloud_wiring, GPtrArray *report);

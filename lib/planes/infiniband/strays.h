/* What a fabric has that no host's wiring accounts for.  No I/O. */
#pragma once

#include "planes/infiniband/view.h"

/* Findings for the operator's PKeys, and for members of a tenant's that no host is wired to. */
void ib_report_strays(const struct ib_view *view, GHashTable *cloud_wiring, GPtrArray *report);

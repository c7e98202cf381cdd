/* Asking a fabric for its cables and their counters, through either back end. */
#pragma once

#include "planes/infiniband/link.h"
#include "planes/infiniband/link_cables.h"

/* struct ib_cable.  On a fabric with protected ports they have only their adapter's end. */
GArray *ib_ask_cables(struct ib_link *link, GError **error);

/* A table of counters, with those of the ends with these 'ids' that answer.  'memo' is the link
 * reader's. */
json_t *ib_ask_counters(struct ib_link *link, const GPtrArray *ids, json_t *memo, GError **error);

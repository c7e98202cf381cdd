/* OpenSM's partitions.conf.  OpenSM opens the whole fabric on a file that it cannot parse, so this
 * reader is stricter than its own.  No I/O. */
#pragma once

#include "infiniband/state.h"

/* Adds the file's partitions to 'state'.  NULL is a missing file, which leaves the fabric open. */
bool partitions_file_read(const char *text, struct ib_state *state, GError **error);

/* The same file, with the tenants' partitions as 'state' has them, in our section.  All other
 * entries and comments stay.  The result has been read back. */
char *partitions_file_write(const char *text, const struct ib_state *state,
                            const GPtrArray *tenants, GError **error);

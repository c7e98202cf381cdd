/* OpenSM's partitions.conf: what it means, and our section in it.  No I/O. */
#pragma once

#include "planes/infiniband/state.h"

/* Adds the file's partitions to 'state', as OpenSM has them after a start.  NULL is a missing file,
 * which leaves the fabric open.  If OpenSM would reject the file, and so open the fabric, 'state'
 * stays as it was. */
bool partitions_file_read(const char *text, struct ib_state *state, GError **error);

/* The same file, with the tenants' partitions as 'state' has them, in our section.  All other
 * entries and comments stay.  The result has been read back: each other entry has the key and the
 * members that it had. */
char *partitions_file_write(const char *text, const struct ib_state *state,
                            const GPtrArray *tenants, GError **error);

/* For a plane whose fabrics come from the factory with all ports in one default partition.  No sync
 * removes that, since it cuts every job in it.  'fabric enforce' does. */
#pragma once

#include "util/error.h"
#include "util/settings.h"

struct fabric_enforcer {
    bool (*has_fabric)(const struct settings *, const char *name);

    /* Appends a copy of the key of each port in the default partition, wired or not.  Sets
     * *is_there to whether the fabric has one. */
    bool (*list_members)(const struct settings *, const char *name, bool *is_there, GPtrArray *keys,
                         GError **);

    /* Removes it, and reads that back.  It fails if the partition has a port that is not among
     * 'keys' by now. */
    bool (*remove_default)(const struct settings *, const char *name, const GPtrArray *keys,
                           GError **);
};

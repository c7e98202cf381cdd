/* Superseded by planes_discover(). */
#include "cabling/discover.h"

#include "cabling/guids.h"
#include "planes/planes.h"

json_t *
cabling_discover(const struct settings *settings, const GPtrArray *hosts, const GPtrArray *leaves)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();

    return planes_discover(settings, hosts, leaves, true, columns);
}

json_t *
cabling_discover_guids(const struct settings *settings, const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    g_autoptr(GPtrArray) no_leaves = g_ptr_array_new();

    return planes_discover(settings, hosts, no_leaves, false, columns);
}

#include "planes/nvl72/imex.h"

#include "util/each.h"
#include "util/text.h"

void
imex_tell_peers(const GPtrArray *peers, const char *problem, GHashTable *context)
{
    g_autoptr(GString) nodes = g_string_new(NULL);

    FOR_EACH (char, address, peers) {
        text_append_item(nodes, " ", address);
    }

    /* Channels part the users of one list.  Each job has its own list, so one channel will do. */
    g_hash_table_insert(context, g_strdup("ONEFABRIC_IMEX_CHANNEL"), g_strdup("0"));
    if (nodes->len) {
        g_hash_table_insert(context, g_strdup("ONEFABRIC_IMEX_NODES"), g_strdup(nodes->str));
    }
    if (problem) {
        g_hash_table_insert(context, g_strdup(IMEX_PROBLEM), g_strdup(problem));
    }
}

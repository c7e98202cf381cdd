#include "planes/infiniband/guid.h"

#include <inttypes.h>
#include <stdio.h>

static const char *
without_0x(const char *text)
{
    if (!text) {
        return "";
    }
    return g_ascii_strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;
}

bool
guid_parse(const char *text, guid_t *guid)
{
    int digits = 0;

    *guid = 0;
    for (const char *at = without_0x(text); *at; at++) {
        if (g_ascii_isxdigit(*at) && digits++ < 16) {
            *guid = *guid << 4 | (guid_t)g_ascii_xdigit_value(*at);
        } else if (*at != ':') {
            return false;
        }
    }
    return digits == 16 && *guid;
}

struct guid_text
guid_format(guid_t guid)
{
    struct guid_text out;

    snprintf(out.text, sizeof out.text, "0x%016" PRIx64, guid);
    return out;
}

bool
pkey_parse(const char *text, int *pkey)
{
    bool hex = text && g_ascii_strncasecmp(text, "0x", 2) == 0;
    guint64 value = 0;

    if (!text || !g_ascii_string_to_unsigned(text + (hex ? 2 : 0), hex ? 16 : 10, 0, G_MAXUINT32,
                                             &value, NULL)) {
        return false;
    }
    *pkey = (int)(value & PKEY_DEFAULT);
    return true;
}

GHashTable *
guid_table_new(GDestroyNotify destroy_value)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, destroy_value);
}

void
guid_table_put(GHashTable *table, guid_t guid, void *value)
{
    g_hash_table_insert(table, g_memdup2(&guid, sizeof guid), value);
}

void *
guid_table_get(GHashTable *table, guid_t guid)
{
    return table ? g_hash_table_lookup(table, &guid) : NULL;
}

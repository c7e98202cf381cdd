#include "shim/monitor.h"

#include <string.h>

static bool
skip(const char **at, const char *expected)
{
    bool found = strncmp(*at, expected, strlen(expected)) == 0;

    *at += found ? strlen(expected) : 0;
    return found;
}

static bool
skip_name(const char **at)
{
    size_t length = strspn(*at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");

    *at += length;
    return length > 0 && skip(at, "=");
}

static bool
skip_value(const char **at)
{
    if (!skip(at, "\"")) {
        return false;
    }
    *at += strspn(*at, MONITOR_SAFE);
    return skip(at, "\"");
}

static bool
skip_members(const char **at)
{
    if (skip(at, "]")) {
        return true;
    }
    do {
        if (!skip_name(at) || !skip_value(at)) {
            return false;
        }
    } while (skip(at, ","));
    return skip(at, "]");
}

bool
monitor_text_is_valid(const char *text)
{
    const char *at = text;

    do {
        bool ours = skip(&at, "NVSWITCH_PARTITION=") || (skip(&at, "ONEFABRIC_") && skip_name(&at));

        if (!ours || !(skip(&at, "[") ? skip_members(&at) : skip_value(&at)) || !skip(&at, "\n")) {
            return false;
        }
    } while (*at);
    return true;
}

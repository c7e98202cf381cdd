#include "shim/monitor.h"

#include <string.h>

static bool
skip(const char **at, const char *expected)
{
    if (strncmp(*at, expected, strlen(expected)) != 0) {
        return false;
    }
    *at += strlen(expected);
    return true;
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

static bool
skip_line(const char **at)
{
    bool is_ours = skip(at, "NVSWITCH_PARTITION=") || (skip(at, "ONEFABRIC_") && skip_name(at));

    if (!is_ours) {
        return false;
    }
    if (skip(at, "[")) {
        return skip_members(at) && skip(at, "\n");
    }
    return skip_value(at) && skip(at, "\n");
}

bool
monitor_text_is_valid(const char *text)
{
    const char *at = text;

    do {
        if (!skip_line(&at)) {
            return false;
        }
    } while (*at);
    return true;
}

#include "util/option.h"

bool
option_check_repeat(const char *name, const char *first, const char *second, GError **error)
{
    return g_str_equal(first, second) ||
           fail(error, ERROR_USAGE, "--%s is given as both '%.80s' and '%.80s'; give it once", name,
                first, second);
}

bool
option_check_single(const char *name, char *const *values, GError **error)
{
    for (char *const *value = values; value && *value; value++) {
        if (!option_check_repeat(name, values[0], *value, error)) {
            return false;
        }
    }
    return true;
}

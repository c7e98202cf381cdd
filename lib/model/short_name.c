#include "model/short_name.h"

#include <glib.h>

char *
short_name(const char *name)
{
    if (!name || g_hostname_is_ip_address(name)) {
        return g_strdup(name ? name : "");
    }
    return g_ascii_strdown(name, (gssize)strcspn(name, "."));
}

#include "util/location.h"

#include <glib.h>

char *
location_root(void)
{
    const char *location = g_getenv("ONE_LOCATION");

    return location && *location ? g_canonicalize_filename(location, NULL) : NULL;
}

char *
location_expand(const char *path)
{
    static const char *const places[][3] = {{"$ETC", "/etc/one", "/etc"},
                                            {"$LOG", "/var/log/one", "/var"},
                                            {"$VAR", "/var/lib/one", "/var"}};
    g_autofree char *root = location_root();

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        if (g_str_has_prefix(path, places[i][0])) {
            return g_strconcat(root ? root : "", places[i][root ? 2 : 1],
                               path + strlen(places[i][0]), NULL);
        }
    }
    return g_strdup(path);
}

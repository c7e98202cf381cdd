#include "planes/registry.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "util/file.h"
#include "util/location.h"

char *
registry_path(const char *directory, const char *name, const char *kind)
{
    g_autofree char *expanded = location_expand(directory);

    return g_strdup_printf("%s/%s.%s", expanded, name, kind);
}

void
registry_add_key(GString *settings, const char *key, const char *value)
{
    if (value) {
        g_string_append_printf(settings, "%s = \"%s\"\n", key, value);
    }
}

bool
registry_add_file(GString *settings, const char *key, const char *path, const char *content,
                  GError **error)
{
    if (!content) {
        return true;
    }
    g_string_append_printf(settings, "%s = %s\n", key, path);
    return file_replace_with_mode(path, content, 0600, error);
}

bool
registry_remove_file(const char *path, GError **error)
{
    if (g_unlink(path) != 0) {
        return fail(error, ERROR_FAILED, "cannot remove %s: %s", path, g_strerror(errno));
    }
    return true;
}

void
registry_remove_unshared(const char *directory, const char *name, const char *const *kinds,
                         bool (*is_named)(const char *path))
{
    g_autofree char *own = registry_path(directory, name, "conf");

    g_unlink(own);
    for (; *kinds; kinds++) {
        g_autofree char *path = registry_path(directory, name, *kinds);

        if (!is_named(path)) {
            g_unlink(path);
        }
    }
}

#include "fake/devices/config_file.h"

#include <glib/gstdio.h>

void
fake_write_private_file(const char *path, const char *text)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;

    g_mkdir_with_parents(directory, 0755);

    /* Some releases of GLib do not truncate a file that they write in place. */
    g_unlink(path);
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, &error)) {
        g_error("%s", error->message);
    }
}

void
fake_add_default(GString *text, const char *key, const char *format, ...)
{
    g_autofree char *start = g_strconcat("\n", key, " =", NULL);
    va_list arguments;

    if (!strstr(text->str, start)) {
        g_string_append_printf(text, "%s ", start);
        va_start(arguments, format);
        g_string_append_vprintf(text, format, arguments);
        va_end(arguments);
    }
}

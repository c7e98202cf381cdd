#include "remote/refusal_notes.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "shim/host.h"
#include "util/file.h"
#include "util/text.h"

#define NOTES_DIR HOST_STATE_DIR "/refusals"

bool
refusal_notes_set(int vm_id, const json_t *note, GError **error)
{
    g_autofree char *path = g_strdup_printf(NOTES_DIR "/%d", vm_id);

    if (note) {
        g_autofree char *line = json_to_line(note);

        return file_replace(path, line, error);
    }
    if (g_unlink(path) != 0 && errno != ENOENT) {
        return fail(error, ERROR_FAILED, "cannot remove %s: %s", path, g_strerror(errno));
    }
    return true;
}

void
refusal_notes_list(json_t *notes)
{
    g_autoptr(GDir) directory = g_dir_open(NOTES_DIR, 0, NULL);
    const char *name = NULL;

    while (directory && (name = g_dir_read_name(directory))) {
        if (!text_matches("\\d{1,9}", name)) {
            continue;
        }

        g_autofree char *path = g_build_filename(NOTES_DIR, name, NULL);
        json_t *note = json_load_file(path, 0, NULL);

        json_object_set_new(notes, name, note ? note : json_null());
    }
}

#include "remote/starts.h"

#include <glib/gstdio.h>

#include "util/clock.h"
#include "util/each.h"
#include "util/stamp.h"
#include "util/text.h"

/* A VM without a network has no hook that would say stop.  No request lives this long. */
#define KEPT_SECONDS (24 * 60 * 60)

static char *
note_path(const char *directory, int vm_id)
{
    return g_strdup_printf("%s/%d", directory, vm_id);
}

static bool
is_old(const char *path)
{
    g_autoptr(json_t) note = json_load_file(path, 0, NULL);
    GStatBuf info;

    if (note) {
        return stamp_age(note, "time") > KEPT_SECONDS;
    }
    /* It is just being written, or is of an earlier release. */
    return g_stat(path, &info) == 0 && clock_seconds() - info.st_mtime > KEPT_SECONDS;
}

static void
forget_old(const char *directory)
{
    g_autoptr(GArray) vm_ids = g_array_new(FALSE, FALSE, sizeof(int));

    starts_list(directory, vm_ids);
    FOR_EACH_VALUE (int, vm_id, vm_ids) {
        g_autofree char *path = note_path(directory, *vm_id);

        if (is_old(path)) {
            g_unlink(path);
        }
    }
}

void
starts_note(const char *directory, int vm_id)
{
    g_autofree char *path = note_path(directory, vm_id);
    g_autoptr(json_t) note = json_object();

    stamp_set(note, "time");

    g_autofree char *line = json_to_line(note);

    forget_old(directory);
    g_mkdir_with_parents(directory, 0755);
    g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_NONE, 0640, NULL);
}

void
starts_forget(const char *directory, int vm_id)
{
    g_autofree char *path = note_path(directory, vm_id);

    g_unlink(path);
}

void
starts_list(const char *directory, GArray *vm_ids)
{
    g_autoptr(GDir) notes = g_dir_open(directory, 0, NULL);
    const char *name = NULL;
    int vm_id = 0;

    while (notes && (name = g_dir_read_name(notes))) {
        if (text_to_int(name, 0, G_MAXINT, &vm_id)) {
            g_array_append_val(vm_ids, vm_id);
        }
    }
}

#include "remote/starts.h"

#include <glib/gstdio.h>

#include "util/clock.h"
#include "util/each.h"
#include "util/text.h"

/* A VM without a network has no hook that would say stop.  No request lives this long. */
#define KEPT_SECONDS (24 * 60 * 60)

static char *
note_path(int vm_id)
{
    return g_strdup_printf(STARTS_DIR "/%d", vm_id);
}

static void
forget_old(void)
{
    g_autoptr(GArray) vm_ids = g_array_new(FALSE, FALSE, sizeof(int));

    starts_list(vm_ids);
    FOR_EACH_VALUE (int, vm_id, vm_ids) {
        g_autofree char *path = note_path(*vm_id);
        GStatBuf info;

        if (g_stat(path, &info) == 0 && clock_seconds() - info.st_mtime > KEPT_SECONDS) {
            g_unlink(path);
        }
    }
}

void
starts_note(int vm_id)
{
    g_autofree char *path = note_path(vm_id);

    forget_old();
    g_mkdir_with_parents(STARTS_DIR, 0755);
    g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0640, NULL);
}

void
starts_forget(int vm_id)
{
    g_autofree char *path = note_path(vm_id);

    g_unlink(path);
}

void
starts_list(GArray *vm_ids)
{
    g_autoptr(GDir) directory = g_dir_open(STARTS_DIR, 0, NULL);
    const char *name = NULL;
    int vm_id = 0;

    while (directory && (name = g_dir_read_name(directory))) {
        if (text_to_int(name, 0, G_MAXINT, &vm_id)) {
            g_array_append_val(vm_ids, vm_id);
        }
    }
}

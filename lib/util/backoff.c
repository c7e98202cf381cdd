#include "util/backoff.h"

#include <glib/gstdio.h>

#include "util/location.h"

struct backoff {
    gint64 written; /* In the future if the machine has restarted since. */
    deadline_t until;
};

static char *
backoff_path(int host_id, int uid)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR "/backoff");

    return g_strdup_printf("%s/%d_%d", directory, host_id, uid);
}

void
backoff_set(int host_id, int uid, deadline_t until)
{
    g_autofree char *path = backoff_path(host_id, uid);
    g_autofree char *directory = g_path_get_dirname(path);
    struct backoff backoff = {clock_monotonic(), until};

    g_mkdir_with_parents(directory, 0755);
    g_file_set_contents_full(path, (const char *)&backoff, sizeof backoff, G_FILE_SET_CONTENTS_NONE,
                             0640, NULL);
}

void
backoff_wait(int host_id, int uid, deadline_t limit)
{
    g_autofree char *path = backoff_path(host_id, uid);
    g_autofree char *bytes = NULL;
    gsize length = 0;
    struct backoff backoff;

    if (!g_file_get_contents(path, &bytes, &length, NULL) || length != sizeof backoff) {
        return;
    }
    memcpy(&backoff, bytes, sizeof backoff);

    gint64 now = clock_monotonic();

    if (now < backoff.written || now >= backoff.until) {
        g_unlink(path);
    } else if (now < limit) {
        clock_sleep(MIN(backoff.until, limit) - now);
    }
}

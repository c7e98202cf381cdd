#include "planes/infiniband/breaker.h"

#include <glib/gstdio.h>
#include <utime.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#define THRESHOLD 3

/* The file holds the number of failures, and its age is that of the last. */
static int
read_failures(const char *path, gint64 *age)
{
    g_autofree char *text = file_read_text(path, NULL);
    GStatBuf info;
    int failures = 0;

    *age = g_stat(path, &info) == 0 ? clock_seconds() - info.st_mtime : 0;
    text_to_int(text, 0, G_MAXINT - 1, &failures);
    return failures;
}

bool
breaker_check(const struct fabric *fabric, GError **error)
{
    g_autofree char *path = fabric_state_file(fabric, "breaker");
    gint64 age = 0;

    if (read_failures(path, &age) < THRESHOLD || age < 0 || age >= fabric->breaker_time) {
        return true;
    }
    return fail(error, ERROR_UNKNOWN,
                "UFM at %s has stopped answering, and is left alone for another %d s; check it",
                fabric->url, fabric->breaker_time - (int)age);
}

void
breaker_record(const struct fabric *fabric, bool answered)
{
    g_autofree char *path = fabric_state_file(fabric, "breaker");
    gint64 age = 0;

    if (answered) {
        g_unlink(path);
        return;
    }

    g_autofree char *count = g_strdup_printf("%d", read_failures(path, &age) + 1);

    if (file_replace(path, count, NULL)) {
        /* The age is taken by our clock, which need not be the file system's. */
        time_t now = clock_seconds();

        g_utime(path, &(struct utimbuf){.actime = now, .modtime = now});
    }
}

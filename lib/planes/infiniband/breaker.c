#include "planes/infiniband/breaker.h"

#include <glib/gstdio.h>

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

    return read_failures(path, &age) < THRESHOLD || age < 0 || age >= fabric->breaker_time ||
           fail(error, ERROR_UNKNOWN,
                "UFM at %s has stopped answering, and is left alone for another %d s; check it",
                fabric->url, fabric->breaker_time - (int)age);
}

void
breaker_record(const struct fabric *fabric, bool answered)
{
    g_autofree char *path = fabric_state_file(fabric, "breaker");
    gint64 age = 0;
    g_autofree char *count = answered ? NULL : g_strdup_printf("%d", read_failures(path, &age) + 1);

    if (count) {
        file_replace(path, count, NULL);
    } else {
        g_unlink(path);
    }
}

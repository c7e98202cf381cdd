#include "planes/infiniband/breaker.h"

#include <glib/gstdio.h>

#include "util/file.h"
#include "util/stamp.h"

#define FORMAT 1
#define THRESHOLD 3

bool
breaker_check(const struct fabric *fabric, GError **error)
{
    g_autofree char *path = fabric_state_file(fabric, "breaker");
    g_autoptr(json_t) record = json_load_file(path, 0, NULL);
    int left = fabric->breaker_time - stamp_age(record, "time");

    if (json_int_at(record, "failures", 0) < THRESHOLD || left <= 0) {
        return true;
    }
    return fail(error, ERROR_UNKNOWN,
                "UFM at %s has stopped answering, and is left alone for another %d s; check it",
                fabric->url, left);
}

void
breaker_record(const struct fabric *fabric, bool answered)
{
    g_autofree char *path = fabric_state_file(fabric, "breaker");

    if (answered) {
        g_unlink(path);
        return;
    }

    g_autoptr(json_t) former = json_load_file(path, 0, NULL);
    g_autoptr(json_t) record = json_pack("{s:i, s:i}", "format", FORMAT, "failures",
                                         MIN(json_int_at(former, "failures", 0), THRESHOLD) + 1);

    stamp_set(record, "time");

    g_autofree char *line = json_to_line(record);

    file_replace(path, line, NULL);
}

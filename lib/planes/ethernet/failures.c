#include "planes/ethernet/failures.h"

#include <glib/gstdio.h>

#include "util/file.h"
#include "util/location.h"
#include "util/stamp.h"

#define FORMAT 1

/* The pause doubles with each failure in a row, up to 16 minutes. */
#define FIRST_PAUSE_SECONDS 60
#define MAX_DOUBLINGS 4

static char *
record_path(const char *address)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR "/failed-leaves");

    return g_build_filename(directory, address, NULL);
}

/* NULL if there is none. */
static json_t *
read_record(const char *address)
{
    g_autofree char *path = record_path(address);
    g_autoptr(json_t) record = json_load_file(path, 0, NULL);

    return json_int_at(record, "format", 0) == FORMAT ? g_steal_pointer(&record) : NULL;
}

static void
write_record(const char *address, const json_t *record)
{
    g_autofree char *path = record_path(address);
    g_autofree char *line = json_to_line(record);

    file_replace(path, line, NULL);
}

/* NULL stands for no record. */
static int
seconds_off_offer(const json_t *record)
{
    int doublings = CLAMP(json_int_at(record, "pauses", 1) - 1, 0, MAX_DOUBLINGS);
    int pause = FIRST_PAUSE_SECONDS << doublings;

    return MAX(pause - stamp_age(record, "time"), 0);
}

void
leaf_failure_record(const char *address)
{
    g_autoptr(json_t) former = read_record(address);

    /* One refused boot fails several applies.  They make one pause. */
    if (seconds_off_offer(former)) {
        /* An apply that failed may have changed the configuration too. */
        json_object_del(former, "configuration");
        write_record(address, former);
        return;
    }

    g_autoptr(json_t) record =
        json_pack("{s:i, s:i}", "format", FORMAT, "pauses", json_int_at(former, "pauses", 0) + 1);

    stamp_set(record, "time");
    write_record(address, record);
}

void
leaf_failure_clear(const char *address)
{
    g_autofree char *path = record_path(address);

    g_unlink(path);
}

void
leaf_failure_review(const char *address, const struct tree *tree)
{
    g_autoptr(json_t) record = read_record(address);

    if (!record) {
        return;
    }

    g_autofree char *text = json_dumps(tree->root, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    const char *former = json_text_at(record, "configuration");

    if (!former) {
        json_object_set_new(record, "configuration", json_string(digest));
        write_record(address, record);
    } else if (!g_str_equal(former, digest)) {
        leaf_failure_clear(address);
    }
}

bool
leaf_failure_check(const char *address, GError **error)
{
    g_autoptr(json_t) record = read_record(address);
    int left = seconds_off_offer(record);

    if (!record) {
        return true;
    }

    g_autofree char *consequence = left ? g_strdup_printf("it is off offer for another %d s", left)
                                        : g_strdup("the next one is its trial");

    return fail(error, ERROR_UNKNOWN,
                "its last apply failed, and %s; see 'onefabric log --device %s --from-hosts'",
                consequence, address);
}

bool
leaf_failure_keeps_off_offer(const char *address)
{
    g_autoptr(json_t) record = read_record(address);

    return seconds_off_offer(record) > 0;
}

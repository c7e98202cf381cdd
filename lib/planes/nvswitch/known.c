/* A reading is a file with the time when it began, and a change is one with the time when it ends.
 * Each is replaced whole, so there is no lock for a frozen process to hold. */
#include "planes/nvswitch/known.h"

#include <stdio.h>
#include <unistd.h>

#include "util/json.h"

#define KNOWN_FORMAT 1
#define READING "reading-"
#define CHANGE "change-"

/* NULL unless it is whole and of this boot. */
static json_t *
load(const struct known *known, const char *kind, const char *name)
{
    g_autofree char *path = g_strconcat(known->directory, "/", kind, name, NULL);
    g_autoptr(json_t) record = json_load_file(path, 0, NULL);

    if (!*known->boot || g_strcmp0(json_text_at(record, "boot"), known->boot) != 0) {
        return NULL;
    }
    return g_steal_pointer(&record);
}

static bool
has_known_format(const json_t *record)
{
    return json_int_at(record, "format", 0) == KNOWN_FORMAT;
}

static gint64
time_of(const json_t *record)
{
    return json_integer_value(json_at(record, "time"));
}

/* Takes 'members'.  Not file_replace(): a boot would wait for the disk, and nothing here has to
 * outlast a crash. */
static bool
save(const struct known *known, const char *kind, const char *name, gint64 time, json_t *members)
{
    g_autoptr(json_t) record = json_pack("{s:i, s:s, s:I}", "format", KNOWN_FORMAT, "boot",
                                         known->boot, "time", (json_int_t)time);
    g_autofree char *path = g_strconcat(known->directory, "/", kind, name, NULL);
    g_autofree char *draft = g_strdup_printf("%s/draft-%d", known->directory, getpid());

    json_object_update_new(record, members);
    if (g_mkdir_with_parents(known->directory, 0755) == 0 &&
        json_dump_file(record, draft, 0) == 0 && rename(draft, path) == 0) {
        return true;
    }
    unlink(draft);
    return false;
}

static void
remove_file(const struct known *known, const char *file)
{
    g_autofree char *path = g_build_filename(known->directory, file, NULL);

    unlink(path);
}

static void
remove_readings(const struct known *known)
{
    g_autoptr(GDir) directory = g_dir_open(known->directory, 0, NULL);
    const char *file = NULL;

    while (directory && (file = g_dir_read_name(directory))) {
        if (g_str_has_prefix(file, READING)) {
            remove_file(known, file);
        }
    }
}

/* When the last change has ended, or will have.  Removes those that no fresh reading can
 * precede. */
static gint64
end_of_changes(const struct known *known)
{
    g_autoptr(GDir) directory = g_dir_open(known->directory, 0, NULL);
    gint64 end = directory ? G_MININT64 : G_MAXINT64;
    const char *file = NULL;

    while (directory && (file = g_dir_read_name(directory))) {
        if (!g_str_has_prefix(file, CHANGE)) {
            continue;
        }

        g_autoptr(json_t) change = load(known, CHANGE, file + strlen(CHANGE));

        if (!change || time_of(change) < deadline_in(-KNOWN_SECONDS)) {
            remove_file(known, file);
        } else {
            end = MAX(end, time_of(change));
        }
    }
    return end;
}

void
known_store(const struct known *known, const char *name, gint64 began, const char *text)
{
    g_autoptr(json_t) former = load(known, READING, name);

    if (former && time_of(former) > began) {
        return;
    }
    if (!save(known, READING, name, began,
              json_pack("{s:s, s:o}", "source", known->source, "text", json_text(text)))) {
        remove_readings(known);
    }
}

char *
known_fresh(const struct known *known, const char *name, int seconds)
{
    g_autoptr(json_t) reading = load(known, READING, name);
    gint64 began = time_of(reading);

    if (!has_known_format(reading) ||
        g_strcmp0(json_text_at(reading, "source"), known->source) != 0) {
        return NULL;
    }
    if (began < end_of_changes(known) || began <= deadline_in(-seconds) ||
        began > clock_monotonic()) {
        return NULL;
    }
    return g_strdup(json_text_at(reading, "text"));
}

char *
known_last(const struct known *known, const char *name)
{
    g_autoptr(json_t) reading = load(known, READING, name);

    return has_known_format(reading) ? g_strdup(json_text_at(reading, "text")) : NULL;
}

static char *
add_change(const struct known *known, gint64 end)
{
    char *change = g_uuid_string_random();

    /* For its clearing up, on a host whose probe does not run. */
    end_of_changes(known);
    /* A full disk still lets files be removed. */
    if (!save(known, CHANGE, change, end, json_object())) {
        remove_readings(known);
    }
    return change;
}

char *
known_begin_change(const struct known *known, deadline_t deadline)
{
    return add_change(known, deadline + (gint64)KNOWN_AFTERMATH_SECONDS * G_USEC_PER_SEC);
}

void
known_end_change(const struct known *known, const char *change)
{
    save(known, CHANGE, change, clock_monotonic(), json_object());
}

void
known_forget(const struct known *known)
{
    g_free(add_change(known, clock_monotonic()));
    remove_readings(known);
}

#include "audit/query.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>

#include "util/each.h"

#define MAX_RECORDS 50000
#define MAX_LINE_BYTES 16384

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(glob_t, globfree)

static bool
names_device(const json_t *record, const char *wanted)
{
    const char *device = json_text_at(record, "device");
    g_auto(GStrv) words = g_strsplit(device ? device : "", " ", -1);
    g_auto(GStrv) wanted_words = g_strsplit(wanted, " ", -1);

    for (char **word = wanted_words; *word; word++) {
        if (**word && !g_strv_contains((const char *const *)words, *word) &&
            g_strcmp0(json_text_at(record, "address"), *word) != 0) {
            return false;
        }
    }
    return true;
}

static bool
matches(const json_t *record, const char *key, const json_t *value)
{
    const char *text = json_string_value(value);

    if (g_str_equal(key, "since")) {
        return g_strcmp0(json_text_at(record, "time"), text) >= 0;
    }
    if (g_str_equal(key, "until")) {
        return g_strcmp0(json_text_at(record, "time"), text) <= 0;
    }
    if (g_str_equal(key, "device")) {
        return text && names_device(record, text);
    }
    if (g_str_equal(key, "latest")) {
        return g_strcmp0(json_text_at(record, "action"), "change") == 0 &&
               g_strcmp0(json_text_at(record, "result"), "observed") != 0;
    }
    return json_equal(json_object_get(record, key), value);
}

static bool
matches_all(const json_t *record, const json_t *filter)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach ((json_t *)filter, key, value) {
        if (!matches(record, key, value)) {
            return false;
        }
    }
    return true;
}

/* 'kept' is an object, so that a later record of a device can take the place of an earlier one. */
static void
keep(json_t *kept, json_t *record, bool latest)
{
    const char *device = json_text_at(record, "device");
    g_autofree char *key = NULL;

    if (latest) {
        key = g_strdup_printf("%d %s", json_int_at(record, "host_id", -1), device ? device : "");
    } else {
        key = g_strdup_printf("%zu", json_object_size(kept));
    }
    json_object_del(kept, key);
    json_object_set(kept, key, record);
}

static json_t *
values_of(json_t *kept)
{
    json_t *records = json_array();
    const char *key = NULL;
    json_t *record = NULL;

    json_object_foreach (kept, key, record) {
        json_array_append(records, record);
    }
    return records;
}

static bool
scan(const char *path, const json_t *filter, json_t *kept, int *damaged, GError **error)
{
    FILE *file = fopen(path, "re");
    char line[MAX_LINE_BYTES];

    if (!file) {
        return fail(error, ERROR_UNKNOWN, "cannot read %s: %s", path, g_strerror(errno));
    }
    while (json_object_size(kept) <= MAX_RECORDS && fgets(line, sizeof line, file)) {
        g_autoptr(json_t) record = json_from_text(line, NULL);

        if (!json_text_at(record, "time")) {
            ++*damaged;
        } else if (matches_all(record, filter)) {
            keep(kept, record, json_at(filter, "latest") != NULL);
        }
    }
    fclose(file);
    if (json_object_size(kept) > MAX_RECORDS) {
        return fail(error, ERROR_FAILED,
                    "more than %d records match; narrow the search, with --since for one",
                    MAX_RECORDS);
    }
    return true;
}

json_t *
audit_query(const struct settings *settings, const json_t *filter, int *damaged, GError **error)
{
    g_autofree char *pattern = g_build_filename(settings->audit_dir,
                                                AUDIT_FILE_PREFIX "????"
                                                                  "-??" AUDIT_FILE_SUFFIX,
                                                NULL);
    g_autoptr(json_t) kept = json_object();
    g_auto(glob_t) files = {0};

    if (glob(pattern, GLOB_ERR, NULL, &files) == GLOB_ABORTED) {
        error_set(error, ERROR_UNKNOWN, "cannot read the audit log's directory %s",
                  settings->audit_dir);
        return NULL;
    }
    for (size_t i = 0; i < files.gl_pathc; i++) {
        if (!scan(files.gl_pathv[i], filter, kept, damaged, error)) {
            return NULL;
        }
    }
    return values_of(kept);
}

static int
compare_times(const void *a, const void *b)
{
    return g_strcmp0(json_text_at(*(json_t *const *)a, "time"),
                     json_text_at(*(json_t *const *)b, "time"));
}

json_t *
audit_merge(const json_t *records, bool latest)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_autoptr(json_t) kept = json_object();

    for (size_t i = 0; i < json_array_size(records); i++) {
        g_ptr_array_add(sorted, json_array_get(records, i));
    }
    g_ptr_array_sort(sorted, compare_times);
    FOR_EACH (json_t, record, sorted) {
        keep(kept, record, latest);
    }
    return values_of(kept);
}

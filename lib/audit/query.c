#include "audit/query.h"

#include <errno.h>
#include <stdio.h>

#include "util/each.h"
#include "util/text.h"

/* Records from before "gpus" have the modules in their detail. */
static bool
lists_module(const json_t *record, const char *module)
{
    const char *detail = json_text_at(record, "detail");
    g_auto(GStrv) found = detail ? text_capture("^GPUs ([\\d ]+)", detail) : NULL;
    g_auto(GStrv) modules = g_strsplit(found ? found[1] : "", " ", -1);

    return g_strv_contains((const char *const *)modules, module);
}

static bool
names_gpu(const json_t *record, const char *wanted)
{
    g_auto(GStrv) module = text_capture("(?i)^(?:gpu|module) ?(\\d{1,2})$", wanted);
    size_t index = 0;
    json_t *gpu = NULL;

    json_array_foreach (json_object_get(record, "gpus"), index, gpu) {
        if (g_strcmp0(json_text_at(gpu, "address"), wanted) == 0 ||
            (module && json_int_at(gpu, "module", -1) == g_ascii_strtoll(module[1], NULL, 10))) {
            return true;
        }
    }
    return module && lists_module(record, module[1]);
}

/* By what the record says, since the host may be gone from OpenNebula. */
static bool
is_of_host(const json_t *record, const json_t *hosts)
{
    g_autofree char *id = g_strdup_printf("%d", json_int_at(record, "host_id", -1));
    size_t index = 0;
    json_t *host = NULL;

    json_array_foreach (hosts, index, host) {
        if (g_strcmp0(json_string_value(host), id) == 0 ||
            json_equal(host, json_object_get(record, "host"))) {
            return true;
        }
    }
    return false;
}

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
        return text && (names_device(record, text) || names_gpu(record, text));
    }
    if (g_str_equal(key, "hosts")) {
        return is_of_host(record, value);
    }
    if (g_str_equal(key, "first")) {
        return true;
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

static int
compare_times(const void *a, const void *b)
{
    return g_strcmp0(json_text_at(*(json_t *const *)a, "time"),
                     json_text_at(*(json_t *const *)b, "time"));
}

static GPtrArray *
records_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
}

static bool
leaves_active(const json_t *record)
{
    return g_strcmp0(json_text_at(record, "after"), "active") == 0 &&
           g_strcmp0(json_text_at(record, "result"), "failed") != 0;
}

/* Keeps the last of the sorted records of each device.  With 'gpu', all partitions that have that
 * GPU count as one device, whose active partition outweighs the rest. */
static void
keep_latest(GPtrArray *records, const char *gpu)
{
    g_autoptr(json_t) latest = json_object();
    const char *key = NULL;
    json_t *kept = NULL;

    FOR_EACH (json_t, record, records) {
        const char *device = json_text_at(record, "device");
        bool has_gpu = gpu && names_gpu(record, gpu);
        g_autofree char *name = g_strdup_printf("%d %s", json_int_at(record, "host_id", -1),
                                                device && !has_gpu ? device : "");

        if (!has_gpu || leaves_active(record) || !leaves_active(json_object_get(latest, name))) {
            json_object_del(latest, name);
            json_object_set(latest, name, record);
        }
    }
    g_ptr_array_set_size(records, 0);
    json_object_foreach (latest, key, kept) {
        g_ptr_array_add(records, json_incref(kept));
    }
}

/* Sorts the records, and drops those that the filter's "latest" and "first" leave out. */
static void
thin_out(GPtrArray *records, const json_t *filter)
{
    int first = json_int_at(filter, "first", 0);

    g_ptr_array_sort(records, compare_times);
    if (json_at(filter, "latest")) {
        keep_latest(records, NULL);
    }
    if (first > 0 && records->len > (guint)first) {
        g_ptr_array_set_size(records, first);
    }
}

static json_t *
to_array(const GPtrArray *records)
{
    json_t *array = json_array();

    FOR_EACH (json_t, record, records) {
        json_array_append(array, record);
    }
    return array;
}

/* Stops once there are more than 'most', even after thinning out. */
static bool
scan(const char *path, const json_t *filter, guint most, GPtrArray *kept, int *damaged,
     GError **error)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;

    if (!file) {
        return fail(error, ERROR_UNKNOWN, "cannot read %s: %s", path, g_strerror(errno));
    }
    while (getline(&line, &room, file) > 0) {
        g_autoptr(json_t) record = json_from_text(line, NULL);

        if (!json_text_at(record, "time")) {
            ++*damaged;
        } else if (matches_all(record, filter)) {
            g_ptr_array_add(kept, g_steal_pointer(&record));
        }
        if (kept->len > most + most / 4) {
            thin_out(kept, filter);
            if (kept->len > most) {
                break;
            }
        }
    }

    int cause = ferror(file) ? errno : 0;

    free(line);
    fclose(file);
    if (cause) {
        return fail(error, ERROR_UNKNOWN, "cannot read %s: %s", path, g_strerror(cause));
    }
    thin_out(kept, filter);
    if (kept->len > most) {
        return fail(
            error, ERROR_FAILED,
            "more than %u records match; narrow the search, with --since for one, or page with --limit",
            most);
    }
    return true;
}

/* A record is in the file of its own time. */
static bool
is_in_period(const char *month, const json_t *filter)
{
    const char *since = json_text_at(filter, "since");
    const char *until = json_text_at(filter, "until");

    return (!since || strncmp(month, since, MONTH_LENGTH) >= 0) &&
           (!until || strncmp(month, until, MONTH_LENGTH) <= 0);
}

json_t *
audit_query(const struct settings *settings, const json_t *filter, int *damaged, GError **error)
{
    g_autoptr(GPtrArray) months = audit_list_months(settings, LOG_AUDIT, error);
    g_autoptr(GPtrArray) kept = records_new();
    guint first = MAX(json_int_at(filter, "first", 0), 0);

    if (!months) {
        return NULL;
    }
    FOR_EACH (char, month, months) {
        g_autofree char *path = audit_month_path(settings, LOG_AUDIT, month);

        if (is_in_period(month, filter) && (!first || kept->len < first) &&
            !scan(path, filter, first ? first : AUDIT_MAX_RECORDS, kept, damaged, error)) {
            return NULL;
        }
    }
    return to_array(kept);
}

json_t *
audit_merge(const json_t *records, const json_t *filter)
{
    g_autoptr(GPtrArray) kept = records_new();
    const json_t *hosts = json_at(filter, "hosts");
    size_t index = 0;
    json_t *record = NULL;

    json_array_foreach (records, index, record) {
        if (!hosts || is_of_host(record, hosts)) {
            g_ptr_array_add(kept, json_incref(record));
        }
    }
    thin_out(kept, filter);
    if (json_at(filter, "latest")) {
        keep_latest(kept, json_text_at(filter, "device"));
    }
    return to_array(kept);
}

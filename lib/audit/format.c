#include "audit/format.h"

#include <sys/stat.h>
#include <unistd.h>

#include <stdio.h>

#include "util/text.h"

char *
audit_format_time(GDateTime *time)
{
    g_autoptr(GDateTime) utc = g_date_time_to_utc(time);

    return g_date_time_format(utc, "%Y-%m-%dT%H:%M:%S.%fZ");
}

json_t *
audit_time_to_json(gint64 time)
{
    if (!time) {
        return json_null();
    }

    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) date = g_date_time_add(epoch, time);
    g_autofree char *text = date ? audit_format_time(date) : NULL;

    return json_text(text);
}

gint64
audit_time_at(const json_t *record, const char *key)
{
    const char *text = json_string_value(json_object_get(record, key));
    g_autoptr(GDateTime) date = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;

    if (!date) {
        return 0;
    }
    return g_date_time_to_unix(date) * G_USEC_PER_SEC + g_date_time_get_microsecond(date);
}

char *
audit_month_of(gint64 time)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(MAX(time, 0) / G_USEC_PER_SEC);

    return date ? g_date_time_format(date, "%Y-%m") : g_strdup("9999-12");
}

char *
audit_month_path(const struct settings *settings, const char *log, const char *month)
{
    return g_strdup_printf("%s/%s-%s.jsonl", settings->audit_dir, log, month);
}

static int
compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *
audit_list_files(const struct settings *settings, const char *prefix, const char *pattern,
                 const char *suffix, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) directory = g_dir_open(settings->audit_dir, 0, &cause);
    const char *name = NULL;

    if (!directory) {
        error_set(error, ERROR_UNKNOWN, "cannot read the audit log's directory: %s",
                  cause->message);
        return NULL;
    }

    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);

    while ((name = g_dir_read_name(directory))) {
        if (!g_str_has_prefix(name, prefix) || !g_str_has_suffix(name + strlen(prefix), suffix)) {
            continue;
        }

        g_autofree char *middle =
            g_strndup(name + strlen(prefix), strlen(name) - strlen(prefix) - strlen(suffix));

        if (text_matches(pattern, middle)) {
            g_ptr_array_add(found, g_steal_pointer(&middle));
        }
    }
    g_ptr_array_sort(found, compare_texts);
    return found;
}

GPtrArray *
audit_list_months(const struct settings *settings, const char *log, GError **error)
{
    g_autofree char *prefix = g_strconcat(log, "-", NULL);

    return audit_list_files(settings, prefix, "\\d{4}-\\d\\d", ".jsonl", error);
}

void
audit_warn(const struct settings *settings, const GError *error, const char *consequence)
{
    const struct warning_sink *sink = &settings->warnings;
    g_autofree char *line = g_strdup_printf("warning: %s; %s", error->message, consequence);

    if (sink->warn) {
        sink->warn(sink->data, line);
    } else {
        fprintf(stderr, "onefabric: %s\n", line);
    }
}

bool
audit_may_keep_records(const struct settings *settings)
{
    struct stat directory;

    return stat(settings->audit_dir, &directory) == 0 && access(settings->audit_dir, W_OK) == 0 &&
           (geteuid() != 0 || directory.st_uid == 0);
}

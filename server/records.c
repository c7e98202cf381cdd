#include "records.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "audit/audit.h"
#include "audit/expiry.h"
#include "util/file.h"
#include "util/location.h"

#define PREFIX AUDIT_FILE_PREFIX "verify-"

static char *
report_path(const struct settings *settings, const char *day)
{
    return g_strdup_printf("%s/" PREFIX "%.*s.json", settings->audit_dir, DAY_LENGTH, day);
}

static GPtrArray *
list_days(const struct settings *settings, GError **error)
{
    GStatBuf info;

    /* The first report makes the directory. */
    if (g_stat(settings->audit_dir, &info) != 0 && errno == ENOENT) {
        return g_ptr_array_new();
    }
    return audit_list_files(settings, PREFIX, "\\d{4}-\\d\\d-\\d\\d", ".json", error);
}

json_t *
records_list_days(const struct settings *settings, GError **error)
{
    g_autoptr(GPtrArray) days = list_days(settings, error);

    if (!days) {
        return NULL;
    }

    json_t *newest_first = json_array();

    for (guint i = days->len; i > 0; i--) {
        json_array_append_new(newest_first, json_string(days->pdata[i - 1]));
    }
    return newest_first;
}

json_t *
records_read_day(const struct settings *settings, const char *day, GError **error)
{
    g_autofree char *path = report_path(settings, day);
    json_t *report = json_load_file(path, 0, NULL);

    if (!report) {
        error_set(error, ERROR_NOT_FOUND, "this front-end has no report of %s", day);
    }
    return report;
}

static void
remove_expired(const struct settings *settings, const char *time)
{
    g_autofree char *today = g_strndup(time, DAY_LENGTH);
    g_autoptr(GPtrArray) days = list_days(settings, NULL);
    guint count = days ? expiry_count(days, today, settings->audit_keep_days) : 0;

    for (guint i = 0; i < count; i++) {
        g_autofree char *path = report_path(settings, days->pdata[i]);

        g_unlink(path);
    }
}

static void
write_json(const char *path, const json_t *value)
{
    g_autofree char *text = json_to_line(value);
    g_autoptr(GError) error = NULL;

    if (!file_replace(path, text, &error)) {
        error_report(error);
    }
}

static void
keep_daily_report(const struct settings *settings, const json_t *round)
{
    g_autofree char *path = report_path(settings, json_text_at(round, "time"));

    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_autoptr(json_t) report = json_pack(
            "{s:i, s:O, s:O, s:O, s:O, s:O}", "format", 1, "time", json_at(round, "time"), "status",
            json_at(round, "status"), "detail", json_at(round, "detail"), "findings",
            json_at(round, "findings"), "not_covered", json_at(round, "not_covered"));

        json_object_set(report, "tenants", json_at(round, "tenants"));
        json_object_set(report, "proof", json_at(round, "proof"));
        write_json(path, report);
        remove_expired(settings, json_text_at(round, "time"));
    }
}

static void
record(const struct settings *settings, const char *action, const json_t *row)
{
    g_autofree char *actor = server_actor(DAEMON_USER);
    const char *wanted = json_text_at(row, "wanted");

    audit_record(settings, actor, action, "observed",
                 &(struct finding){.plane = json_text_at(row, "plane"),
                                   .host_id = json_int_at(row, "host_id", -1),
                                   .host = (char *)json_text_at(row, "host"),
                                   .device = (char *)json_text_at(row, "device"),
                                   .vm_id = json_int_at(row, "vm", -1),
                                   .tenant = (char *)json_text_at(row, "tenant"),
                                   .found = (char *)json_text_at(row, "found"),
                                   .wanted = json_text_at(row, "change") ? (char *)wanted : NULL,
                                   .detail = (char *)json_text_at(row, "detail")});
}

/* Under which action a finding is logged, or NULL if it is not. */
static const char *
action_for(const struct settings *settings, const json_t *row)
{
    if (g_str_equal(json_text_at(row, "verdict"), "foreign")) {
        return "foreign";
    }
    if (settings->background_sync == BACKGROUND_REPORT && json_text_at(row, "change")) {
        return "drift";
    }
    return NULL;
}

/* Each is recorded when it appears.  What could not be read is not taken to have gone. */
static void
record_news(const struct settings *settings, const json_t *round)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/observed.json");
    g_autoptr(json_t) before = json_load_file(path, 0, NULL);
    g_autoptr(json_t) now = json_object();
    size_t index = 0;
    json_t *row = NULL;

    json_array_foreach (json_at(round, "findings"), index, row) {
        const char *action = action_for(settings, row);

        if (action) {
            g_autoptr(json_t) parts = json_pack("[s, O, O, O]", action, json_at(row, "host_id"),
                                                json_at(row, "device"), json_at(row, "found"));
            g_autofree char *key = json_to_line(parts);

            if (!json_object_get(before, key)) {
                record(settings, action, row);
            }
            json_object_set_new(now, key, json_true());
        } else if (g_str_equal(json_text_at(row, "verdict"), "unknown")) {
            json_object_update(now, before);
        }
    }
    if (!json_equal(before, now)) {
        write_json(path, now);
    }
}

void
records_keep(const struct settings *settings, const json_t *round)
{
    keep_daily_report(settings, round);
    record_news(settings, round);
}

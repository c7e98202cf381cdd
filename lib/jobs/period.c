#include "jobs/period.h"

#include "util/clock.h"
#include "util/text.h"

#define DAY_PATTERN "\\d{4}-\\d\\d-\\d\\d"

static const char *
rest_of_time(const char *text, bool last)
{
    if (text_matches(DAY_PATTERN, text)) {
        return last ? "T23:59:59.999999" : "T00:00:00";
    }
    if (text_matches("[\\d-]{10}[T ]\\d\\d:\\d\\d", text)) {
        return last ? ":59.999999" : ":00";
    }
    return last && text_matches("[\\d-]{10}[T ][\\d:]{8}", text) ? ".999999" : "";
}

bool
period_parse_time(const char *text, bool last, gint64 *time, GError **error)
{
    g_auto(GStrv) zoned = text_capture("^(.{10}[T ]\\d\\d:\\d\\d)(Z|[+-][\\d:]+)$", text);
    const char *start = zoned ? zoned[1] : text;
    g_autofree char *whole =
        g_strconcat(start, rest_of_time(start, last), zoned ? zoned[2] : "", NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(whole, zone);

    if (!date) {
        return fail(
            error, ERROR_USAGE,
            "'%s' is not a time; write it like 2026-03-01, '2026-03-01 14:30' or 2026-03-01T14:30:00Z",
            text);
    }
    /* 0 stands for no time, and no record is older. */
    *time = MAX(g_date_time_to_unix(date) * G_USEC_PER_SEC + g_date_time_get_microsecond(date), 1);
    return true;
}

static gint64
start_of_month(gint64 time)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(time / G_USEC_PER_SEC);
    g_autoptr(GDateTime) first =
        g_date_time_new_local(g_date_time_get_year(date), g_date_time_get_month(date), 1, 0, 0, 0);

    return MAX(g_date_time_to_unix(first) * G_USEC_PER_SEC, 1);
}

bool
period_parse(const char *since, const char *until, struct period *period, GError **error)
{
    bool is_day = text_matches(DAY_PATTERN, until);
    gint64 end = G_MAXINT64;

    if (until && !period_parse_time(until, is_day, &end, error)) {
        return false;
    }
    period->until = MIN(end + is_day, clock_real());
    period->since = start_of_month(period->until - 1);
    if (since && !period_parse_time(since, false, &period->since, error)) {
        return false;
    }
    if (period->since >= period->until) {
        return fail(error, ERROR_USAGE, "--since %s is not before %s; give an earlier time",
                    since ? since : "by default", end < clock_real() ? "--until" : "the present");
    }
    return true;
}

json_t *
period_time(gint64 time)
{
    g_autoptr(GDateTime) date = time ? g_date_time_new_from_unix_utc(time / G_USEC_PER_SEC) : NULL;
    g_autofree char *text = date ? g_date_time_format(date, "%FT%TZ") : NULL;

    return json_text(text);
}

#include "audit/expiry.h"

#include "audit/format.h"

#define LONGEST_MONTH_DAYS 31

/* One for a file that is only begun, and one for a file that a wrong clock has made. */
#define SPARE_FILES 2

guint
expiry_count(const GPtrArray *dates, const char *present, int keep_days)
{
    bool are_months = strlen(present) == MONTH_LENGTH;
    guint earlier = 0;

    while (earlier < dates->len && strcmp(dates->pdata[earlier], present) < 0) {
        earlier++;
    }

    /* A clock that stays wrong makes files no faster than a right one, so their number counts. */
    guint needed =
        are_months ? (keep_days + LONGEST_MONTH_DAYS - 1) / LONGEST_MONTH_DAYS : keep_days;

    needed += SPARE_FILES;
    if (earlier <= needed) {
        return 0;
    }

    /* The clock may just have jumped, so age is reckoned from the last file before the present. */
    g_autofree char *last =
        g_strconcat(dates->pdata[earlier - 1], are_months ? "-01" : "", "T00:00:00Z", NULL);
    g_autoptr(GDateTime) reached = g_date_time_new_from_iso8601(last, NULL);
    g_autoptr(GDateTime) limit = reached ? g_date_time_add_days(reached, -keep_days) : NULL;
    g_autofree char *kept = limit ? g_date_time_format(limit, are_months ? "%Y-%m" : "%F") : NULL;
    guint count = 0;

    while (kept && count < earlier - needed && strcmp(dates->pdata[count], kept) < 0) {
        count++;
    }
    return count;
}

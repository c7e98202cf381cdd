#include "audit/format.h"

char *
audit_format_time(GDateTime *time)
{
    g_autoptr(GDateTime) utc = g_date_time_to_utc(time);

    return g_date_time_format(utc, "%Y-%m-%dT%H:%M:%S.%fZ");
}

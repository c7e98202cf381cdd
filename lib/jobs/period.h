/* The options --since and --until.  Times are in ISO 8601, and local unless they name a zone. */
#pragma once

#include "audit/format.h"

/* What the text leaves out is the first moment of its day or minute, or with 'last' the last. */
bool period_parse_time(const char *text, bool last, gint64 *time, GError **error);

/* In microseconds since 1970.  'until' is the first moment after it. */
struct period {
    gint64 since;
    gint64 until;
};

/* Either text may be NULL.  It ends now at the latest, and by default begins with its last month.
 * A day in 'until' is included. */
bool period_parse(const char *since, const char *until, struct period *period, GError **error);

/* "2026-03-01T12:00:00Z", or null for 0. */
json_t *period_time(gint64 time);

/* Rows of a job's members, for a request with 'since' and 'until'. */
#define PERIOD_MEMBERS(request)                                                                    \
    JOB_MEMBER(request, since, "since", JOB_TEXT, "TIME", "2026-03-01",                            \
               "From this time on; by default from the first of the month"),                       \
        JOB_MEMBER(request, until, "until", JOB_TEXT, "TIME", "2026-03-31",                        \
                   "Up to this time, or to the end of this day; by default up to now")

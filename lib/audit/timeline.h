/* One tenant's part of the history of verdicts, over a period. */
#pragma once

#include "audit/format.h"

struct timeline_query {
    const char *name;
    int tenant_id; /* With -1, only "namesakes" and "problems" mean anything. */
    gint64 since;
    gint64 until;
};

/* Returns an object of:
 *
 *   "until"      The end of the period.  If the next check is only just due, that is the last one.
 *   "periods"    [{"from", "to", "state", "cause"}], which fill the period.  A state is "isolated",
 *                "not proved", "leak", "gap" or "no tenant".  Only a gap has a cause.
 *   "incidents"  [{"began_after", "began_by", "ended_after", "ended_by", "repaired"}]
 *   "checks"     {"isolated", "not_proved", "leak", "longest_interval_seconds"}
 *   "coverage"   {"time", "covered", "unseen"} of the last day, or null.
 *   "clock_jumps", "problems" (of the hash chain), "namesakes" (all ids that had the name).
 *
 * The times are in microseconds since 1970, and 0 where they are not known. */
json_t *timeline_read(const struct settings *settings, const struct timeline_query *query,
                      GError **error);

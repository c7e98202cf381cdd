/* A deadline is a point on the monotonic clock, in microseconds. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "util/clock.h"

typedef gint64 deadline_t;

static inline deadline_t
deadline_in(int seconds)
{
    return clock_monotonic() + (gint64)seconds * G_USEC_PER_SEC;
}

/* The earlier of 'limit' and 'seconds' from now. */
static inline deadline_t
deadline_within(deadline_t limit, int seconds)
{
    deadline_t wanted = deadline_in(seconds);

    return MIN(limit, wanted);
}

static inline bool
deadline_passed(deadline_t deadline)
{
    return clock_monotonic() >= deadline;
}

/* Never less than 1, because several libraries read 0 as "for ever". */
static inline int
deadline_ms_left(deadline_t deadline)
{
    gint64 left = (deadline - clock_monotonic() + 999) / 1000;

    return (int)CLAMP(left, 1, G_MAXINT - 1000);
}

static inline int
deadline_seconds_left(deadline_t deadline)
{
    return (deadline_ms_left(deadline) + 999) / 1000;
}

/* Pauses between two polls.  Returns false when no time is left for another. */
static inline bool
deadline_pause(deadline_t deadline, int ms)
{
    clock_sleep((gint64)MIN(ms, deadline_ms_left(deadline)) * 1000);
    return !deadline_passed(deadline);
}

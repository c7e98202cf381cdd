/* The time, as all of the library reads it. */
#pragma once

#include <glib.h>

/* All times are in microseconds.  Any thread may call. */
struct clock_class {
    /* Never goes back, and has no meaning outside this machine. */
    gint64 (*monotonic)(void);

    /* Since 1970. */
    gint64 (*real)(void);

    /* Returns once that much time has passed on both. */
    void (*sleep)(gint64 duration);
};

/* Replaces the system's clock.  To be called before any thread starts. */
void clock_use(const struct clock_class *class);

gint64 clock_monotonic(void);
gint64 clock_real(void);
void clock_sleep(gint64 duration);

/* The real time, in seconds since 1970. */
gint64 clock_seconds(void);

/* The real time, in UTC. */
GDateTime *clock_date(void);

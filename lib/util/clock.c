#include "util/clock.h"

static void
system_sleep(gint64 duration)
{
    g_usleep((gulong)duration);
}

static const struct clock_class system_clock = {
    .monotonic = g_get_monotonic_time,
    .real = g_get_real_time,
    .sleep = system_sleep,
};

static const struct clock_class *current = &system_clock;

void
clock_use(const struct clock_class *class)
{
    current = class;
}

gint64
clock_monotonic(void)
{
    return current->monotonic();
}

gint64
clock_real(void)
{
    return current->real();
}

void
clock_sleep(gint64 duration)
{
    current->sleep(duration);
}

gint64
clock_seconds(void)
{
    return clock_real() / G_USEC_PER_SEC;
}

GDateTime *
clock_date(void)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);

    return g_date_time_add(epoch, clock_real());
}

#include "fake/clock.h"

#include <stdatomic.h>

#define START_SECONDS 1772366400

static _Atomic gint64 elapsed;
static _Atomic gint64 real_offset;
static void (*after_sleep)(void *);
static void *after_sleep_context;

/* Not 0, which stands for no deadline. */
static gint64
read_monotonic(void)
{
    return G_USEC_PER_SEC + elapsed;
}

static gint64
read_real(void)
{
    return (gint64)START_SECONDS * G_USEC_PER_SEC + elapsed + real_offset;
}

static void
pass_time(gint64 duration)
{
    elapsed += duration;
    if (after_sleep) {
        after_sleep(after_sleep_context);
    }
}

void
fake_clock_start(void)
{
    static const struct clock_class class = {read_monotonic, read_real, pass_time};

    elapsed = 0;
    real_offset = 0;
    after_sleep = NULL;
    clock_use(&class);
}

void
fake_clock_advance(int seconds)
{
    elapsed += (gint64)seconds * G_USEC_PER_SEC;
}

void
fake_clock_step_real(int seconds)
{
    real_offset += (gint64)seconds * G_USEC_PER_SEC;
}

void
fake_clock_on_sleep(void (*callback)(void *), void *context)
{
    after_sleep = callback;
    after_sleep_context = context;
}

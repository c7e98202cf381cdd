/* A clock that moves only when someone sleeps on it, or a test moves it. */
#pragma once

#include "util/clock.h"

/* Makes it the library's clock, and sets it to 2026-03-01 12:00 UTC. */
void fake_clock_start(void);

void fake_clock_advance(int seconds);

/* Sets the real time forward, or back if 'seconds' is negative, as date(1) would.  No time passes:
 * the monotonic clock stays. */
void fake_clock_step_real(int seconds);

/* Has 'callback' (or NULL) called after each sleep has moved the time, until the next start. */
void fake_clock_on_sleep(void (*callback)(void *), void *context);

/* The daemon's watch over the cloud: one survey that serves repair, proof, health and the console.
 *
 * A round reads oned, and then looks at each host, switch and fabric.  Only the hosts where
 * something has changed are surveyed.  Each of these steps is a task with its own deadline, and the
 * thread that calls here waits for none. */
#pragma once

#include "util/json.h"
#include "util/settings.h"
#include "util/tasks.h"

/* All three must outlive it.  'settings' serve only while the file of the settings is broken. */
struct watch *watch_new(const struct settings *settings, const char *actor, struct tasks *tasks);

/* Its tasks must have been finished. */
void watch_free(struct watch *watch);

/* Begins a round, unless oned is still being read for one.  What hangs is left behind.  Only a
 * round that begins a period changes anything. */
void watch_begin(struct watch *watch, bool begins_period);

/* Whether each round that has begun has ended. */
bool watch_is_idle(const struct watch *watch);

/* Drops all that it knows and closes its connections, until the next round. */
void watch_forget(struct watch *watch);

struct watch_events {
    bool has_news; /* describe.h would say something new, other than ages. */

    /* Not 0 if a round has ended, so that all of its findings hold for some time after this one. */
    gint64 checked_since;
};

/* To be called after each tasks_collect(). */
struct watch_events watch_step(struct watch *watch);

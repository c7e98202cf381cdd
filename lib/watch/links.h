/* The daemon's readings of the links.  Each leaf and fabric is read by a task of its own, and one
 * that hangs is left behind. */
#pragma once

#include "planes/link_survey.h"

/* 'settings' must outlive it.  Each reading takes its limits from the file as it then is. */
struct link_watch *link_watch_new(const struct settings *settings);

/* Waits for the readings that are under way. */
void link_watch_free(struct link_watch *watch);

/* ---- For the one thread that drives it. ---- */

/* Has each device read that is not still being read. */
void link_watch_begin(struct link_watch *watch);

/* Starts what is due, and waits up to 'ms' for a task to end.  Returns whether any had run. */
bool link_watch_step(struct link_watch *watch, int ms);

/* Drops all that it knows. */
void link_watch_forget(struct link_watch *watch);

/* ---- For any thread. ---- */

/* What is known of one device.  It never changes. */
struct link_news {
    struct link_device *device;
    gint64 read_at; /* By the monotonic clock, in seconds; only if 'was_read'. */
    bool was_read;
};

/* The news of each device; NULL while the devices are not known. */
GPtrArray *link_watch_news(struct link_watch *watch);

int link_news_age(const struct link_news *news);

/* Whether its links are still as it says.  If not, each of them counts as unknown. */
bool link_news_is_fresh(const struct link_news *news, const struct settings *settings);

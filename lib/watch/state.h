/* What the parts of a watch share.  Only the watch's own thread uses it; a task gets what it needs
 * when it starts, and hands over its result when it is finished.  Private to lib/watch. */
#pragma once

#include "model/watcher.h"
#include "util/tasks.h"
#include "watch/cloud.h"

struct watch_round {
    guint number; /* Counted from 1. */
    gint64 began; /* By the monotonic clock, as are all times here. */
};

/* A host, a switch or a fabric.  Counted by g_rc_box. */
struct watched_device {
    const struct device_watcher *watcher; /* NULL for a host. */
    char *name;
    json_t *description; /* As its watcher lists it; NULL for a host. */

    bool is_due;       /* This round's look has yet to begin. */
    bool is_wanted;    /* A survey waits for that. */
    bool is_awaited;   /* A look runs, and may still end in good time. */
    bool is_looked_at; /* A look runs. */
    bool was_slow;     /* Its last look took long to fail. */
    gint64 began;      /* Of its last look. */
    gint64 usual;      /* How long its last good look took. */

    gint64 heard; /* When its last look ended well, or 0. */
    char *away;   /* Why it does not answer, or NULL. */
    char *digest; /* NULL if a change cannot be told. */
    json_t *health;

    guint changes;    /* How often a look has found it changed, gone or back... */
    guint departures; /* ...and how often gone. */
};

enum survey_need {
    SURVEY_NOT_NEEDED,
    SURVEY_ROUTINE,
    SURVEY_URGENT, /* A device has changed. */
};

/* Hosts that are surveyed together, and the devices that they are wired to.  Counted by g_rc_box.
 */
struct host_group {
    char *key;          /* Names its hosts and devices. */
    GPtrArray *hosts;   /* Of the watch's cloud. */
    GPtrArray *devices; /* struct watched_device: those hosts, and their switches and fabrics. */
    bool has_unwatched_device;

    char *oned_digest; /* NULL if a change cannot be told. */
    guint changes;     /* The sums of its devices' counts, when it last reckoned with them. */
    guint departures;

    enum survey_need need;
    gint64 needed_since;
    bool has_changed;      /* Since its last survey began. */
    bool needs_another;    /* In the next round, whatever the looks find. */
    bool oned_has_changed; /* Since the beginning of the survey that 'report' is of. */

    struct group_survey *survey; /* The one under way whose result will count, or NULL. */
    struct watch_round round;    /* The last for which 'report' is known to hold. */
    GPtrArray *report;           /* It never changes.  NULL before the first survey. */
    guint reported_departures;   /* 'departures' when its survey began. */
    GArray *hosts_with_notes;
    bool is_concluded; /* The report is in a conclusion, or in the one under way. */
    bool is_outdated;  /* A repair has begun since. */

    bool has_plan;
    bool may_repair; /* Once in each period. */
    bool awaits_repair;
    gint64 awaits_since;
    guint repair_round; /* The round in which its repair under way began, or 0. */
    int failed_changes;
};

struct watch {
    const struct settings *first_settings;
    const char *actor;
    struct tasks *tasks;
    struct readings *readings;

    struct watch_round round;          /* It is counted once oned has been read. */
    guint checked_round;               /* The last that has ended. */
    struct oned_reading *oned_reading; /* The one under way whose result will count, or NULL. */
    deadline_t full_reading_due;
    struct watched_cloud *cloud; /* NULL until oned has been read. */
    GPtrArray *devices;          /* struct watched_device; the hosts come last. */
    GPtrArray *groups;           /* struct host_group */

    struct running_conclusion *concluding; /* Likewise. */
    bool conclusion_is_old;
    bool conclusion_is_urgent;
    guint concluded_readings; /* Their version. */
    deadline_t conclusion_rested;
    json_t *conclusion;                 /* See conclusion.h; or NULL. */
    guint concluded_departures;         /* The sum over the reports in it. */
    struct watch_round concluded_round; /* The last for which all of that holds. */

    bool chores_are_due;
    bool does_chores;
    bool wants_another_round;
    int failed_chores;
    char *brake;     /* Why the removal brake holds the plan back, or NULL. */
    json_t *repairs; /* How many findings it has put right, by verdict. */

    bool has_news;
};

static inline gint64
watch_period(const struct watch *watch)
{
    return (gint64)watch->cloud->settings->sync_interval * G_USEC_PER_SEC;
}

/* For how long news of one device wait for the looks at the others. */
static inline gint64
watch_short_wait(const struct watch *watch)
{
    return MAX(watch_period(watch) / 10, G_USEC_PER_SEC);
}

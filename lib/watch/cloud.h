/* The settings, and what oned said, at the beginning of a round.  Private to lib/watch. */
#pragma once

#include "jobs/job.h"
#include "one/digests.h"

/* It never changes, and any thread may hold it. */
struct watched_cloud {
    const struct settings *settings;
    struct settings *loaded; /* NULL if they cannot be read, and the daemon's first stand in. */
    char *settings_digest;

    /* Why the rest is only what was known before, or NULL. */
    GError *problem;
    bool is_in_doubt; /* A part is wrong or could not be read, so the next round reads it again. */

    struct one_digests *digests; /* NULL if it cannot be told what has changed. */
    GPtrArray *hosts;            /* Those with devices or wiring. */
    GHashTable *wiring;
    GPtrArray *tenants;
    GPtrArray *findings; /* On what belongs to no device: vNets, leases and assignments. */
};
typedef struct watched_cloud watched_cloud_t;

/* 'former' may be NULL.  Unless 'reads_all', what has not changed is taken from it.  What is read
 * for the proof goes into 'readings'. */
struct watched_cloud *watched_cloud_read(const struct watched_cloud *former, bool reads_all,
                                         const struct settings *first_settings,
                                         struct readings *readings);
void watched_cloud_release(struct watched_cloud *cloud);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(watched_cloud_t, watched_cloud_release)

/* What one task needs of the site.  'context' and 'sync' point into it. */
struct watch_access {
    struct job_context context;
    struct sync sync;
    struct one *connection;
    struct one bounded;
};
typedef struct watch_access watch_access_t;

/* Each task has its own connection to oned, so that a call that hangs holds up no other. */
bool watch_access_open(struct watch_access *access, const struct watched_cloud *cloud,
                       const char *actor, GError **error);
void watch_access_clear(struct watch_access *access);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(watch_access_t, watch_access_clear)

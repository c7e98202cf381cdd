/* The hosts and devices that have used up their time, so that none costs it twice.  Private to
 * lib/sync. */
#pragma once

#include "sync/sync.h"

struct away {
    GHashTable *hosts;   /* Why each does not answer, by its name. */
    GHashTable *devices; /* Likewise. */
    GHashTable *late;    /* The plane of each of those devices that has yet to get its full time. */
};
typedef struct away away_t;

/* It starts with those that the caller of 'sync' knows of. */
struct away *away_new(const struct sync *sync);
void away_free(struct away *away);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(away_t, away_free)

/* Adds those that the findings name as silent.  'report' may be NULL. */
void away_note(struct away *away, const struct sync *sync, const GPtrArray *report);

/* Whether the finding failed for a device that is late. */
bool away_is_late(const struct away *away, const struct finding *finding);

/* Gives the late devices their full time, side by side.  The caller holds no host's lock.  Returns
 * whether any is ready, and so no longer away. */
bool away_wait(struct away *away, const struct sync *sync, deadline_t deadline);

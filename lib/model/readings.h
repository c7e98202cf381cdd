/* What was last read of each host and device, by name.  The proof works on these, so it need not
 * ask again what a survey or the daemon's look has read.  Any thread may call. */
#pragma once

#include <glib.h>

/* It never changes. */
struct reading {
    gint64 taken; /* By the monotonic clock. */
    void *value;
    GDestroyNotify free_value;
};
typedef struct reading reading_t;

void reading_release(struct reading *reading);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reading_t, reading_release)

/* Counted by g_atomic_rc_box. */
struct readings *readings_new(void);

/* With the readings that 'readings' has now. */
struct readings *readings_copy(struct readings *readings);
void readings_release(struct readings *readings);

/* Takes the reading's value.  It replaces the one of that name, unless that was taken later. */
void readings_put(struct readings *readings, struct reading reading, const char *name_format, ...)
    G_GNUC_PRINTF(3, 4);

/* NULL if there is none. */
struct reading *readings_get(struct readings *readings, const char *name_format, ...)
    G_GNUC_PRINTF(2, 3);

/* It grows with each that is put. */
guint readings_version(struct readings *readings);
